"""`sitegen check`: judge one kernel in the terminal, by the same code as the site."""

import json
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from sitegen.analysis.quantities import duration
from sitegen.evaluation.device import NoDeviceError
from sitegen.evaluation.runner import local_runners
from sitegen.model import Kernel, Run, Settings, Verdict
from sitegen.pipeline.evaluate import Evaluation
from sitegen.pipeline.terminal import printable
from sitegen.site.export import export_rows
from sitegen.site.gather import findings_for
from sitegen.sources import load_pair
from sitegen.store import Store

_EXIT_CODES = {Verdict.VERIFIED: 0, Verdict.NOT_RUN: 3}
_COLOURS = {Verdict.VERIFIED: "green", Verdict.NOT_RUN: "yellow", Verdict.UNTESTABLE: "yellow"}


def check(task_path: Path, kernel_path: Path, settings: Settings, as_json: bool) -> int:
    kernel = load_pair(task_path, kernel_path)
    with tempfile.TemporaryDirectory(prefix="sitegen-check-") as folder:
        store = Store(Path(folder))
        problem = measure_alone(kernel, store, settings)
        row = export_rows(kernel, store)[0]
        if problem:
            row["reason"] = f"{problem}."
        verdict = Verdict(str(row["verdict"]))
        if as_json:
            print(json.dumps(row, indent=2))
        else:
            _report(kernel, store, verdict, str(row["reason"]), row["speedup_compile"])
    return _EXIT_CODES.get(verdict, 1)


def measure_alone(kernel: Kernel, store: Store, settings: Settings) -> str:
    """Returns why nothing could be measured, if so."""
    try:
        runner = local_runners(settings.device)[0]
    except NoDeviceError as reason:
        on_cpu = settings.device == "cuda" and kernel.language != "cuda"
        return f"{reason}{'; --device cpu judges this kernel without one' if on_cpu else ''}"
    Evaluation(store, replace(settings, dry_run=False), threading.Event()).measure([kernel], runner)
    return ""


def _report(kernel: Kernel, store: Store, verdict: Verdict, reason: str, against_compile: object) -> None:
    out = Console(highlight=False, emoji=False, markup=False)
    out.print(
        Text.assemble("\n", (verdict.value, f"bold {_COLOURS.get(verdict, 'red')}"), "  ", printable(reason))
    )
    run = next(iter(store.current(Run, kernel).values()), None)
    if run and (timing := run.timing):
        out.print(
            f"\n{timing.speedup:.2f}× PyTorch eager (95% interval {timing.speedup_low:.2f} to "
            f"{timing.speedup_high:.2f}): {duration(timing.runtime_ms / 1e3)} against "
            f"{duration(timing.eager_ms / 1e3)} on {run.device}"
        )
        if isinstance(against_compile, float):
            out.print(f"{against_compile:.2f}× torch.compile")
    for finding in findings_for(kernel, store):
        place = f" (line {finding.line})" if finding.line else ""
        out.print(
            Text.assemble("\n", (printable(finding.title) + place, "bold"), "\n", printable(finding.text))
        )
    if run and run.log:
        out.print(Text.assemble("\n", ("Log", "bold"), "\n", printable(run.log)), soft_wrap=True)
