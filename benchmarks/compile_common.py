"""What the benchmarks that compile share: their options, their meter and their way of resuming."""

import argparse
import contextlib
import json
import os
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # so that they run from a bare checkout

from sitegen.errors import UserError
from sitegen.evaluation.compiling import Toolchain
from sitegen.evaluation.compiling.cache import cache_root, content_key, write_atomically
from sitegen.evaluation.machine.pool import default_jobs
from sitegen.model import Language, Settings
from sitegen.sources import load_collection


def options(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--source", action="append", default=[], help="as for sitegen; default: the example")
    parser.add_argument("--task", action="append", default=[], help="as for sitegen")
    parser.add_argument("--limit", type=int, help="use only so many kernels, spread over the source")
    parser.add_argument("--jobs", type=int, default=default_jobs(), help="compilers at a time")
    parser.add_argument("--capability", default="9.0", help="the GPU to compile for; none need be present")
    parser.add_argument("--resume", action="store_true", help="keep what an earlier run had finished")
    return parser


def kernels_of(arguments, language_of=lambda kernel: kernel.language):
    try:
        settings = Settings(sources=tuple(arguments.source), task_filters=tuple(arguments.task))
        kernels = [
            k for k in load_collection(settings).kernels if language_of(k) is Language.CUDA and k.source
        ]
    except UserError as error:
        sys.exit(str(error))
    if not kernels:
        sys.exit("The source has no CUDA kernels.")
    return spread(kernels, arguments.limit or len(kernels))


def toolchain_of(arguments):
    toolchain = Toolchain.detect("cuda", arguments.capability)
    if missing := toolchain.missing(Language.CUDA):
        sys.exit(missing)
    return toolchain


def spread(items, count):
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def write_as_it_stands(kernel, folder):
    file = folder / "source" / "kernel" / "kernel.cu"
    for path, text in [(file, kernel.source), *((file.parent / name, text) for name, text in kernel.headers)]:
        if path.resolve().is_relative_to(folder.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return file


@contextlib.contextmanager
def cpu_meter():
    """Fills in the CPU seconds of this process and its children, which other work on the machine spares."""

    def now():
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages), time.monotonic()

    used, before = {}, now()
    yield used
    used["cpu"], used["wall"] = (end - start for start, end in zip(before, now(), strict=True))


class Journal:
    """Each finished measurement is saved at once, for --resume."""

    def __init__(self, arguments, name, kernels):
        key = content_key([kernel.digest for kernel in kernels], arguments.jobs, toolchain_of(arguments))
        self.path = cache_root() / "benchmarks" / f"{name}-{key}.json"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.saved = json.loads(self.path.read_text()) if arguments.resume and self.path.exists() else {}
        self.lock = threading.Lock()
        if not arguments.resume:
            self.path.unlink(missing_ok=True)  # or a run cut short at once would resume from an older one

    def once(self, key, measure):
        if key not in self.saved:
            self.save(key, measure())
        return self.saved[key]

    def save(self, key, result):
        with self.lock:
            self.saved[key] = result
            write_atomically(self.path, json.dumps(self.saved))

    @contextlib.contextmanager
    def cold_cache(self):
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SITEGEN_CACHE=folder):
            yield
