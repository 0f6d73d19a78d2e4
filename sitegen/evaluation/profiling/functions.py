"""Choose the GPU functions that Nsight Compute is to profile, and name them to it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from sitegen.evaluation.profiling.torch_pass import SeenLaunch
from sitegen.model import Kernel
from sitegen.model.compiled import whole_text
from sitegen.parsers.nsight import short_name

MOST_SAMPLED = 64
_USUAL_SAMPLED = 12  # launches; each has the card to itself while it is replayed


def callable_names(kernel: Kernel) -> set[str]:
    """Every word that its files define, call or launch."""
    return set(re.findall(r"\b(\w++)\s*+[(<\[]", whole_text(kernel)))


def most_telling(kernel: Kernel, seen: Iterable[SeenLaunch]) -> set[str]:
    """Of a call with many launches: the kernel's own functions, then the longest others that have room."""
    shapes = defaultdict(list)
    for launch in seen:
        shapes[short_name(launch.function)].append(launch.seconds)
    chosen = shapes.keys() & callable_names(kernel)
    room = _USUAL_SAMPLED - sum(len(shapes[name]) for name in chosen)
    for name in sorted(shapes.keys() - chosen, key=lambda name: (-sum(shapes[name]), name)):
        if len(shapes[name]) <= room or not chosen:
            chosen.add(name)
            room -= len(shapes[name])
    return chosen


def any_of(names: Collection[str]) -> str:
    """ncu's pattern for these functions; for all, if torch.profiler saw none."""
    return rf"regex:\b({'|'.join(map(re.escape, sorted(names)))})\b" if names else ""


def first_of_each(names: Collection[str]) -> tuple[str, ...]:
    """ncu's options for the first launch of these functions at each grid and block size."""
    return "--kernel-id", f"::{any_of(names)}:1", "--launch-count", str(MOST_SAMPLED)
