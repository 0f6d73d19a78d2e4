import threading
import time

import psutil
import pytest

from sitegen.evaluation.machine.processes import Stopped
from sitegen.evaluation.profiling import ncu_pass, tool_status
from sitegen.evaluation.profiling.nsight import NsightPass
from sitegen.evaluation.profiling.torch_pass import SeenLaunch
from sitegen.site.sections import launch_sections
from tests.evaluation.profiling.jobs import by_task, context, job


def profiles(*behaviours, launches=2, within=None):
    jobs = [job(behaviour) for behaviour in behaviours]
    seen = [
        SeenLaunch("unit::scale_rows(float const*, float*, int)", "(16384, 1, 1)", "(256, 1, 1)", launches)
    ]
    return NsightPass(within or context()).run(jobs, dict.fromkeys(jobs, seen))


def test_one_process_profiles_many_kernels_and_each_gets_its_own_launches(starts, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "private")
    records = by_task(profiles("plain", "library", "launches-nothing"))
    assert [launch.count for launch in records["plain"].launches] == [2, 1]
    assert "gemm" in records["library"].launches[0].function
    assert "no GPU function" in records["launches-nothing"].unavailable
    plain, kernel = records["plain"], job("plain").kernel
    assert (plain.task, plain.kernel, plain.device) == (kernel.task.digest, kernel.digest, "A GPU")
    assert plain.tool == "Nsight Compute 2025.3.1"
    (start,) = starts()
    assert start["environment"]["CUDA_VISIBLE_DEVICES"] == "3"
    assert "HF_TOKEN" not in start["environment"]


@pytest.mark.parametrize(
    ("behaviour", "words"), [("crashes", "crashed"), ("crashes-the-tool", "crashed"), ("hangs", "took over")]
)
def test_a_failure_costs_the_neighbours_nothing(starts, monkeypatch, behaviour, words):
    monkeypatch.setattr(ncu_pass, "_SECONDS_PER_LAUNCH", 0)
    records = by_task(
        profiles("before", behaviour, "after", within=context(1 if behaviour == "hangs" else 20))
    )
    assert words in records[behaviour].unavailable
    assert len(records["before"].launches) == len(records["after"].launches) == 2


def test_a_kernel_that_a_neighbour_brought_down_gets_another_try(starts):
    assert by_task(profiles("before", "needs-a-fresh-process"))["needs-a-fresh-process"].launches


def test_thousands_of_launches_are_sampled_and_the_record_says_so(starts):
    record = by_task(profiles("plain", launches=5000))["plain"]
    assert "--launch-count" in starts()[0]["arguments"]
    assert [launch.count for launch in record.launches] == [5000, 1]
    assert record.tool.endswith("3 of the call's 5,000 launches")


def test_a_network_is_profiled_where_its_time_goes_and_shares_count_the_rest(starts):
    network = job("plain")
    own = SeenLaunch("unit::scale_rows(float const*, float*, int)", "(16384, 1, 1)", "(256, 1, 1)", 30, 1.0)
    seen = [own] + [
        SeenLaunch(name, f"({blocks}, 1, 1)", "(128, 1, 1)", 1, seconds)
        for name, shapes, seconds in [("convolve", 8, 0.25), ("add_bias", 8, 0.1), ("pool", 2, 0.1)]
        for blocks in range(shapes)
    ]
    record = by_task(NsightPass(context()).run([network], {network: seen}))["plain"]
    assert r"::regex:\b(convolve|pool|scale_rows)\b:1" in starts()[0]["arguments"]
    assert "per-launch-config" in starts()[0]["arguments"]
    assert record.coverage == 0.25  # the fake tool reports only the kernel's own function
    assert sum(section.share for section in launch_sections(record)) == pytest.approx(0.25)


def test_refused_counters_are_asked_for_once(starts):
    records = by_task(profiles("no-permission", "other", launches=5000))
    assert ["ERR_NVGPUCTRPERM" in record.unavailable for record in records.values()] == [True, True]
    assert len(starts()) == 1


def test_a_tool_that_cannot_start_is_quoted(starts):
    records = by_task(profiles("broken-tool", "other"))
    assert records["other"].unavailable.endswith("could not be started: cannot load libfoo.so.")


def test_a_missing_tool_gives_the_same_reason_here_and_to_the_doctor(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    reason = by_task(profiles("plain"))["plain"].unavailable
    assert "CUDA toolkit" in reason
    assert tool_status()["ncu"] == reason


def test_stopping_leaves_no_record_or_process(starts):
    within = context()

    def stop_once_started():
        while not starts():
            time.sleep(0.02)
        within.stop.set()

    threading.Thread(target=stop_once_started, daemon=True).start()
    with pytest.raises(Stopped):
        next(profiles("hangs", within=within))
    assert ends_soon(starts()[0]["child"])


def ends_soon(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize(
    ("behaviour", "conclusive"),
    [
        ("counters-in-use", False),
        ("killed-for-memory", False),
        ("launches-nothing", False),
        ("crashes-the-tool", False),
        ("crashes", True),
    ],
)
def test_only_a_failure_of_the_kernels_own_is_final(starts, behaviour, conclusive):
    record = by_task(profiles(behaviour))[behaviour]
    assert (bool(record.unavailable), record.conclusive) == (True, conclusive)
