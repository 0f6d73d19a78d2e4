"""Choose the GPU functions that Nsight Compute is to profile, and name them to it."""

import re
from collections import defaultdict
from collections.abc import Collection
from statistics import fmean

from sitegen.evaluation.profiling import tools
from sitegen.evaluation.profiling.torch_pass import SeenLaunch
from sitegen.model import Kernel, Launch
from sitegen.model.compiled import whole_text
from sitegen.parsers.nsight import short_name

MOST_SAMPLED = 64
_USUAL_SAMPLED = 12  # launches; each has the card to itself while it is replayed
_BY_SHAPE = "per-launch-config"  # which an older ncu lacks


def callable_names(kernel: Kernel) -> set[str]:
    """Every word that its files define, call or launch."""
    return set(re.findall(r"\b(\w++)\s*+[(<\[]", whole_text(kernel)))


def name_and_shape(launch: Launch | SeenLaunch) -> tuple[str, str, str]:
    """What Nsight Compute and torch.profiler spell alike of a launch."""
    return short_name(launch.function), launch.grid, launch.block


def most_telling(kernel: Kernel, seen: Collection[SeenLaunch]) -> list[SeenLaunch]:
    """Of a call with many launches: the kernel's own functions, then the longest others that have room."""
    shapes = defaultdict(list)
    for launch in seen:
        shapes[short_name(launch.function)].append(launch.seconds)
    chosen = shapes.keys() & callable_names(kernel)
    room = _USUAL_SAMPLED - sum(len(shapes[name]) for name in chosen)
    for name in sorted(shapes.keys() - chosen, key=lambda name: (-fmean(shapes[name]), name)):
        if len(shapes[name]) <= room or not chosen:
            chosen.add(name)
            room -= len(shapes[name])
    return [launch for launch in seen if short_name(launch.function) in chosen]


def any_of(launches: Collection[SeenLaunch]) -> str:
    """ncu's pattern for the functions of these launches; for all, if torch.profiler saw none."""
    names = sorted({re.escape(short_name(launch.function)) for launch in launches})
    return rf"regex:\b({'|'.join(names)})\b" if names else ""


def first_of_each(launches: Collection[SeenLaunch]) -> tuple[str, ...]:
    """ncu's options for the first launch of each of these functions, at each shape if they are few.

    By default ncu counts launches by name. Counting by shape lifts its limit on their number.
    """
    by_shape = 0 < len(launches) <= MOST_SAMPLED and tools.mentions(tools.NCU, _BY_SHAPE)
    mode = ("--filter-mode", _BY_SHAPE) if by_shape else ()
    return *mode, "--kernel-id", f"::{any_of(launches)}:1", "--launch-count", str(MOST_SAMPLED)
