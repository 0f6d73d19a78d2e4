"""Kernels judged per hour from cold caches: sitegen against one process per kernel, the usual way.

    python benchmarks/throughput.py --source level_1.parquet --limit 600 --baseline-count 16

The usual way builds with torch.utils.cpp_extension.load, compares five draws with allclose and times 100
calls. A sample is judged that way, and its rate is that of --jobs such processes kept busy. Profiling is
off on both sides. A resumed run adds to the time spent so far, and starts from cold caches again, so it
can only come out slower.
"""

import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_common import Journal, kernels_of, options, spread, toolchain_of, write_as_it_stands

from sitegen.evaluation.compiling.process import run_tool
from sitegen.evaluation.device import NoDeviceError
from sitegen.evaluation.runner import local_runners
from sitegen.model import Run, Settings
from sitegen.pipeline.evaluate import Evaluation
from sitegen.store import Store

USUAL_WAY = """
import runpy, signal, sys, torch
from torch.utils.cpp_extension import load
from sitegen.evaluation.lock import DeviceLock
flags = ["-O3", "--use_fast_math", *(f"-isystem={folder}" for folder in sys.argv[2:])]
kernel = load("kernel", [sys.argv[1]], extra_cuda_cflags=flags, build_directory=".")
task = runpy.run_path("task.py")
with DeviceLock("usual-way").exclusive(), torch.no_grad():
    signal.alarm(30)
    model = task["Model"](*task["get_init_inputs"]()).cuda()
    for _ in range(5):
        inputs = [x.cuda() if torch.is_tensor(x) else x for x in task["get_inputs"]()]
        assert torch.allclose(model(*inputs), model(*inputs, fn=kernel.forward), 1e-2, 1e-2)
    for _ in range(100):
        model(*inputs, fn=kernel.forward)
        torch.cuda.synchronize()
"""


class WatchedStore(Store):
    """Journals the time and the count at every verdict, so that a resumed run adds to them."""

    def __init__(self, root, journal):
        super().__init__(root)
        self.journal = journal
        self.totals = Counter(journal.saved.get("sitegen so far", {}))
        self.counted_until = time.monotonic()
        self.warm = False

    def save(self, task, record):
        saved = super().save(task, record)
        if isinstance(record, Run) and record.conclusive:
            built = record.seed is not None
            self.count_time()
            self.warm |= built
            self.totals.update(kernels=1, built=int(built))
            self.journal.save("sitegen so far", dict(self.totals))
        return saved

    def count_time(self):
        now = time.monotonic()
        seconds, self.counted_until = now - self.counted_until, now
        self.totals.update(wall=seconds, judging=seconds * self.warm)


def with_sitegen(kernels, runner, store, jobs):
    evaluation = Evaluation(
        store, Settings(baselines=("eager",), profile=False, jobs=jobs), threading.Event()
    )
    evaluation.measure(kernels, runner)
    store.count_time()
    return {"kernels": 0, **store.totals, "steps": dict(evaluation.seconds)}


def the_usual_way(kernel, toolchain):
    variables = {"TORCH_CUDA_ARCH_LIST": toolchain.capability, "CUDA_HOME": toolchain.cuda_home}
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "task.py").write_text(kernel.task.source, encoding="utf-8")
        arguments = [str(write_as_it_stands(kernel, folder)), *toolchain.library_includes]
        done = run_tool([sys.executable, "-c", USUAL_WAY, *arguments], folder, lambda: False, variables)
    return {"wall": time.monotonic() - began, "passed": done.code == 0}


def sample_the_usual_way(sample, journal, arguments):
    toolchain = toolchain_of(arguments)

    def judge(kernel):
        key = f"usual {kernel.task.digest} {kernel.digest}"
        return journal.once(key, lambda: the_usual_way(kernel, toolchain))

    with ThreadPoolExecutor(arguments.jobs) as threads:
        results = list(threads.map(judge, sample))
    return statistics.mean(each["wall"] for each in results), sum(each["passed"] for each in results)


def main():
    parser = options(__doc__)
    parser.add_argument("--baseline-count", type=int, default=16, help="kernels to judge the usual way")
    parser.add_argument("--results", type=Path, help="a new folder in which to keep the runs")
    arguments = parser.parse_args()
    if arguments.results and any(arguments.results.glob("*")) and not arguments.resume:
        sys.exit(f"{arguments.results} isn't empty, and its runs would be reused. Name a new folder.")
    try:
        runner = local_runners("cuda")[0]
    except NoDeviceError as reason:
        sys.exit(f"{reason}.")
    # Copies would cost sitegen nothing and flatter the ratio.
    kernels = list({(k.task.digest, k.digest): k for k in kernels_of(arguments) if k.task.source}.values())
    journal = Journal(arguments, "throughput", kernels)
    if not arguments.resume:
        shutil.rmtree(journal.path.with_suffix(""), ignore_errors=True)
    store = WatchedStore(arguments.results or journal.path.with_suffix(""), journal)

    with journal.cold_cache():
        ours = journal.once("sitegen", lambda: with_sitegen(kernels, runner, store, arguments.jobs))
    if not ours["kernels"]:
        sys.exit("No kernel got a new verdict, so there is no rate. `sitegen doctor` may say why.")
    rate = ours["kernels"] / ours["wall"] * 3600
    verdicts = Counter(str(run.verdict) for kernel in kernels for run in store.current(Run, kernel).values())
    print(f"{runner.description}, {arguments.jobs} jobs; {len(kernels)} distinct kernels: {dict(verdicts)}")
    print(f"sitegen: {ours['kernels']} in {ours['wall']:.0f} s, {rate:,.0f} an hour")
    if built := ours.get("built"):
        first, each = ours["wall"] - ours["judging"], ours["judging"] / built
        print(f"{built} built: {first:.0f} s until the first had its verdict, then {each:.2f} s each")
    print(
        "judges' seconds, since any resume:" if arguments.resume else "judges' seconds:",
        ", ".join(f"{step} {s:.0f}" for step, s in Counter(ours["steps"]).most_common()),
        flush=True,
    )
    if sample := spread(kernels, arguments.baseline_count):
        seconds, passed = sample_the_usual_way(sample, journal, arguments)
        usual_rate = arguments.jobs / seconds * 3600
        print(f"usual way: {len(sample)} took {seconds:.0f} s each, and {passed} passed its check")
        print(f"{arguments.jobs} at a time: {usual_rate:,.0f} an hour; ratio: {rate / usual_rate:.1f}×")


if __name__ == "__main__":
    main()
