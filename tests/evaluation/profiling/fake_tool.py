"""Stands in for ncu or compute-sanitizer, and for the child under it, by replaying recorded output.

A task's name tells it what the kernel does. Each start is noted in the file that SITEGEN_STARTS names.
"""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

from tests.parsers import profiler_logs as logs
from tests.parsers.source_pages import strided_read

BUILT_FILE = f"/gone/sitegen_k{'0' * 16}.cu"
# What ncu logs where it is not the kernel that ends the process.
TROUBLES = {
    "counters-in-use": "Profiling failed because a driver resource was unavailable.",
    "killed-for-memory": "The application returned an error code (9).",
}


def play_child(scratch, names, check):
    os.setpgid(0, 0)
    with (scratch / "events").open("a", buffering=1) as events:
        print(json.dumps(["process", os.getpid()]), json.dumps(["ready", True]), sep="\n", file=events)
        for number, name in enumerate(names):
            if name == "hangs" or (name == "slow-races" and check == "racecheck"):
                time.sleep(60)
            if name in ("crashes", "crashes-the-tool", *TROUBLES) or (
                name == "needs-a-fresh-process" and number
            ):
                os.kill(os.getpid(), signal.SIGKILL)
            if name == "reads-outside" and check == "memcheck":
                print(json.dumps(["error", ["RuntimeError: CUDA error\nmore", False]]), file=events)
                return
            print(json.dumps(["answer", f"sitegen_{number}"]), file=events)


def ncu_log(answered):
    lines = logs.NCU.splitlines()
    rows = [line for line in lines if not line[1].isdigit()]
    for number, name in enumerate(answered):
        recorded = "sitegen_1" if name == "library" else "sitegen_0"
        own = [line for line in lines if recorded in line and name != "launches-nothing"]
        rows += [f'"{number}{line[1:]}'.replace(recorded, f"sitegen_{number}") for line in own]
    return "\n".join(rows)


def sanitizer_log(check, reached):
    if "unsupported" in reached:
        return "========= Error: Device not supported\n========= ERROR SUMMARY: 1 error\n"
    if check == "memcheck":
        return logs.MEMCHECK_ERROR if "reads-outside" in reached else logs.MEMCHECK_CLEAN
    if "races-in-older-words" in reached:
        return logs.OLDER_RACECHECK
    if {"races-without-lines", "races-in-a-namesake"} & set(reached):
        space = "internal::" * ("races-in-a-namesake" in reached)
        return re.sub(r" in kernel.cu:\d+", "", logs.RACECHECK).replace("tiny_sum", f"{space}tiny_sum")
    if "races-in-a-string" in reached:
        return logs.RACECHECK.replace("kernel.cu", "cuda.cu")
    if "races-in-new-words" in reached:
        return logs.RACECHECK.replace("access at", "access within")
    return logs.RACECHECK if "races" in reached else logs.MEMCHECK_CLEAN


def print_report(arguments):
    """A report holds only the names of the calls that were answered. A launch's first digit is its call's."""
    answered = json.loads(Path(arguments[arguments.index("--import") + 1]).read_text())
    if "--launch-skip" not in arguments:
        return ncu_log(answered)
    call = int(arguments[arguments.index("--launch-skip") + 1]) // 10
    return {
        "no-line-information": "==WARNING== No lineinfo available to show CUDA-C source related to 'f'.",
        "damaged-report": "==ERROR== Failed to read blocks",
    }.get(answered[call]) or strided_read(BUILT_FILE, load_line=4 + call)


def main(arguments):
    if "--import" in arguments:
        print(print_report(arguments))
        return 0
    if arguments == ["--version"]:
        print("Version 2025.3.1.0 (build 1)")
        return 0
    if arguments == ["--help"]:
        print("--filter-mode arg (=global)  global, per-gpu or per-launch-config")
        return 0
    scratch = Path(arguments[-1])
    check = arguments[arguments.index("--tool") + 1] if "--tool" in arguments else None
    names = [step["task"]["name"] for step in json.loads((scratch / "plan.json").read_text())["steps"]]
    if "broken-tool" in names:
        print("cannot load libfoo.so")
        return 127
    if (child := os.fork()) == 0:
        play_child(scratch, names, check)
        os._exit(0)
    with Path(os.environ["SITEGEN_STARTS"]).open("a") as starts:
        start = {"names": names, "arguments": arguments, "child": child, "environment": dict(os.environ)}
        print(json.dumps(start), file=starts)
    status = os.waitpid(child, 0)[1]
    answers = (scratch / "events").read_text().count('"answer"')
    if "crashes-the-tool" in names[: answers + 1]:
        return 9
    log = sanitizer_log(check, names[: answers + 1]) if check else ncu_log(names[:answers])
    if "--export" in arguments:
        Path(arguments[arguments.index("--export") + 1]).write_text(json.dumps(names[:answers]))
        log = ""
    if status and not check:
        log += f"\n==ERROR== {TROUBLES.get(names[answers], 'The application returned an error code (11).')}"
    if "no-permission" in names:
        log = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access the counters."
    Path(arguments[arguments.index("--log-file") + 1]).write_text(log)
    return 9 if status else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
