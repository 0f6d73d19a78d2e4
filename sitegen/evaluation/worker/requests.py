"""What the judge may ask of a worker."""

from dataclasses import dataclass
from typing import Any

from sitegen.evaluation.compiling import Artifact
from sitegen.evaluation.measuring.tensors import Slot
from sitegen.evaluation.tasks.adapter import Sizes
from sitegen.evaluation.tasks.binding import Signature
from sitegen.evaluation.tasks.inputs import Template
from sitegen.evaluation.tasks.weights import Weights
from sitegen.model import Task


@dataclass(frozen=True)
class Start:
    device: str


@dataclass(frozen=True)
class Load:
    artifact: Artifact | None  # None: this worker runs the reference itself
    entry: str = ""
    passes_destination: bool = False


@dataclass(frozen=True)
class Bind:
    """Build an instance of the model; later calls name it by `key`."""

    key: str
    task: Task
    sizes: Sizes
    seed: int
    signature: Signature
    frozen: bool  # its weights are its own once it has them, to change as it likes
    seeded_with: Weights | None


@dataclass(frozen=True)
class Arrange:
    """Say where the arguments of later calls lie. Sent again only when that changes."""

    key: str
    buffer: dict[str, Any]
    template: Template
    inputs: list[Slot]
    state: list[Slot]
    may_change: frozenset[int]  # offsets of the arguments that the reference changes too
    written: tuple[str | int, ...]  # what else is an output: inputs by name, and state by position
    output_offset: int
    output_size: int


@dataclass(frozen=True)
class SharedFill:
    """What a GPU function finds in shared memory."""

    word: int
    each_launch: bool  # else only the call's first


@dataclass(frozen=True)
class Call:
    """A trial and a timed call look alike, so a kernel can't save its effort for one of them."""

    mode: str
    generator_seed: int
    spin_ms: float
    is_trial: bool = False  # adds the checks that would slow a timed call
    trace: bool = False
    shared_fill: SharedFill | None = None
    gives_weights: bool = True
    scribbles: bool = True  # over the last output
    hang_seconds: float = 0  # SIGALRM ends the worker if GPU work goes on for so long after the call returns


@dataclass(frozen=True)
class Vacate:
    """Give back the memory of the last call's arguments and output. The next needs another `Arrange`."""

    scribbles: bool


@dataclass(frozen=True)
class Forget:
    """Drop all that a task left, so as to run the reference of another."""


@dataclass(frozen=True)
class Resume:
    """The device is now held as the worker's new phase needs."""


@dataclass(frozen=True)
class Recollect:
    """Send the last output again, after a pause."""
