"""Kernels judged per hour from cold caches: sitegen against one process per kernel, the usual way.

    python benchmarks/throughput.py --source level_1.parquet --limit 600 --baseline-count 16

It takes .cu files, and Python files that compile CUDA. A sample is judged the usual way, whose rate is that
of --jobs such processes kept busy. That ratio is of the verdicts. Unless --verdicts-only, the same run goes
on to the end of the default build, and a few of the sample are profiled too. A resumed run adds to the time
spent so far, and starts from cold caches again, so it can only come out slower.
"""

import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from compile_common import Journal, kernels_of, options, spread, toolchain_of
from usual_way import the_usual_way

from sitegen.evaluation.machine.device import NoDeviceError
from sitegen.model import Collection, NsightProfile, Run, Settings
from sitegen.model.compiled import leading_language
from sitegen.pipeline.evaluate import Evaluation, local_schedulers
from sitegen.site.build import render_site
from sitegen.store import Store

PROFILED = 3  # of the sample


class WatchedStore(Store):
    """Journals the time and the count at every verdict, so that a resumed run adds to them."""

    def __init__(self, root, journal):
        super().__init__(root)
        self.journal = journal
        self.totals = Counter(journal.saved.get("sitegen so far", {}))
        self.counted_until = time.monotonic()
        self.warm = False
        self.profiled = []  # when each of Nsight's profiles came

    def save(self, task, record):
        saved = super().save(task, record)
        if isinstance(record, Run) and record.conclusive:
            built = record.seed is not None
            self.count_time()
            self.warm |= built
            self.totals.update(kernels=1, built=int(built))
            self.journal.save("sitegen so far", dict(self.totals))
        elif isinstance(record, NsightProfile) and record.launches:
            self.profiled.append(time.monotonic())
        return saved

    def count_time(self):
        now = time.monotonic()
        seconds, self.counted_until = now - self.counted_until, now
        self.totals.update(wall=seconds, judging=seconds * self.warm)


def with_sitegen(kernels, store, arguments):
    """Time the verdicts, up to the last of them, and the whole build."""
    fewer = {"baselines": ("eager",), "profile": False, "lint": False} if arguments.verdicts_only else {}
    settings = Settings(jobs=arguments.jobs, max_time=arguments.max_time, **fewer)
    evaluation = Evaluation(store, settings)
    with local_schedulers(settings) as (scheduler, *_):
        evaluation.measure(kernels, scheduler, scheduler.capabilities)
    later = [moment - store.counted_until for moment in store.profiled if moment > store.counted_until]
    # Where the run was cut short, work that had yet to give a profile doesn't count.
    profiling = max(later, default=0) if evaluation.stopped else time.monotonic() - store.counted_until
    if renders := not (arguments.verdicts_only or evaluation.stopped):
        with tempfile.TemporaryDirectory() as folder:
            tasks = tuple(dict.fromkeys(kernel.task for kernel in kernels))
            render_site(Collection(tasks, tuple(kernels)), store, replace(settings, out=Path(folder)))
    return {
        "kernels": 0,
        **store.totals,
        "whole": store.totals["wall"] + time.monotonic() - store.counted_until,
        "profiles": len(later),
        "profiling": profiling,
        "stopped": evaluation.stopped,
        "made": [*map(str, evaluation.tally.done), *["the site"] * renders],
        "device": scheduler.capabilities.description,
        "steps": dict(evaluation.tally.seconds),
    }


def sample_the_usual_way(sample, journal, arguments):
    toolchain, profiled = toolchain_of(arguments), [] if arguments.verdicts_only else spread(sample, PROFILED)

    def judge(kernel):
        key = f"usual {kernel.task.digest} {kernel.digest}"
        return journal.once(key, lambda: the_usual_way(kernel, toolchain, profile=kernel in profiled))

    with ThreadPoolExecutor(arguments.jobs) as threads:
        return list(threads.map(judge, sample))


def report_ours(ours, arguments):
    print(f"verdicts: {ours['kernels']} in {ours['wall']:.0f} s, {hourly(ours['kernels'], ours['wall'])}")
    if built := ours.get("built"):
        first, each = ours["wall"] - ours["judging"], ours["judging"] / built
        print(f"{built} built: {first:.0f} s until the first had its verdict, then {each:.2f} s each")
    if profiles := ours.get("profiles"):
        seconds = ours["profiling"]
        print(
            f"profiles: {profiles} in {seconds:.0f} s after the last verdict, {seconds / profiles:.2f} s each"
        )
    if ours["stopped"]:
        print(f"stopped at --max-time, after {ours['whole']:.0f} s")
    elif not arguments.verdicts_only:
        whole = f"{ours['whole']:.0f} s, {hourly(ours['kernels'], ours['whole'])}"
        print(f"the default build ({', '.join(ours['made'])}): {whole}")
    print(
        "judges' seconds, since any resume:" if arguments.resume else "judges' seconds:",
        ", ".join(f"{step} {s:.0f}" for step, s in Counter(ours["steps"]).most_common()),
        flush=True,
    )


def report_the_usual_way(results, ours, jobs):
    seconds = statistics.mean(each["wall"] for each in results)
    passed = sum(each["passed"] for each in results)
    print(f"usual way: {len(results)} took {seconds:.0f} s each, and {passed} passed its check")
    ratio = ours["kernels"] / ours["wall"] / (jobs / seconds)
    print(f"{jobs} at a time: {hourly(jobs, seconds)}; ratio: {ratio:.1f}×")
    if (profiles := [each["profile"] for each in results if "profile" in each]) and ours.get("profiles"):
        each = statistics.mean(profiles)
        ratio = each / (ours["profiling"] / ours["profiles"])
        print(f"ncu for one kernel at a time: {len(profiles)} took {each:.1f} s each; ratio: {ratio:.1f}×")


def hourly(kernels, seconds):
    return f"{kernels / seconds * 3600:,.0f} an hour"


def main():
    parser = options(__doc__)
    parser.add_argument("--baseline-count", type=int, default=16, help="kernels to judge the usual way")
    parser.add_argument("--results", type=Path, help="a new folder in which to keep the runs")
    parser.add_argument("--verdicts-only", action="store_true", help="no torch.compile, profiles or lint")
    parser.add_argument("--max-time", type=float, help="seconds after which sitegen's side stops")
    arguments = parser.parse_args()
    if arguments.results and any(arguments.results.glob("*")) and not arguments.resume:
        sys.exit(f"{arguments.results} isn't empty, and its runs would be reused. Name a new folder.")
    # Copies would cost sitegen nothing and flatter the ratio.
    kernels = kernels_of(arguments, leading_language)
    kernels = list({(k.task.digest, k.digest): k for k in kernels if k.task.source}.values())
    journal = Journal(arguments, "throughput", kernels)
    if not arguments.resume:
        shutil.rmtree(journal.path.with_suffix(""), ignore_errors=True)
    store = WatchedStore(arguments.results or journal.path.with_suffix(""), journal)

    with journal.cold_cache():
        try:
            ours = journal.once("sitegen", lambda: with_sitegen(kernels, store, arguments))
        except NoDeviceError as reason:
            sys.exit(f"{reason}.")
    if not ours["kernels"]:
        sys.exit("No kernel got a new verdict, so there is no rate. `sitegen doctor` may say why.")
    verdicts = Counter(str(run.verdict) for kernel in kernels for run in store.current(Run, kernel).values())
    print(f"{ours['device']}, {arguments.jobs} jobs; {len(kernels)} distinct kernels: {dict(verdicts)}")
    report_ours(ours, arguments)
    if sample := spread(kernels, arguments.baseline_count):
        report_the_usual_way(sample_the_usual_way(sample, journal, arguments), ours, arguments.jobs)


if __name__ == "__main__":
    main()
