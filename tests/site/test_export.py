from sitegen.model import Verdict
from sitegen.site.export import export_rows
from sitegen.site.gather import findings_for
from tests.site.made_up import GPU, NASTY, OTHER_GPU, claim, judge, make_kernel, make_run, make_task

HEADER = (
    "id,url,entrant,level,task,name,verdict,reason,flags,device,runtime_ms,speedup_eager,speedup_low,"
    "speedup_high,speedup_compile,reported_correct,reported_runtime_ms,reported_speedup_eager,"
    "reported_speedup_compile"
)


def test_a_row_for_each_kernel_and_device(shown):
    rows = shown.csv_rows()
    assert ",".join(rows[0]) == HEADER
    assert [row["device"] for row in rows if row["name"] == "best"] == [GPU, OTHER_GPU]
    assert all((shown.out / row["url"]).is_file() for row in rows)
    lines = [",".join(row.values()) for row in rows]
    assert (
        "scale/ada/best,kernels/scale/ada/best.html,ada,1,scale,best,verified,"
        "Matches the reference on 2 trials.,"
        f"fixed-shape,{GPU},0.05,2.0,1.98,2.02,{0.075 / 0.05},true,0.04,2.5,"
    ) in lines
    assert (
        "scale/ada/unseen,kernels/scale/ada/unseen.html,ada,1,scale,unseen,not-run,Not measured yet.,"
        ",,,,,,,true,0.067,1.5,"
    ) in lines


def test_cells_cannot_be_formulas(hostile_site):
    row = hostile_site.csv_rows()[0]
    assert {row[field] for field in ("task", "name", "reason", "device")} == {f"'{NASTY}"}


def test_only_a_verified_kernel_exports_a_speed(project):
    kernel = make_kernel(make_task(), "k", reported=claim(9.0))
    judge(project.store, kernel, Verdict.REJECTED, timing=make_run(kernel, 500.0).timing)
    (row,) = export_rows(kernel, project.store)
    assert (row["verdict"], row["runtime_ms"], row["speedup_eager"]) == ("rejected", None, None)
    assert findings_for(kernel, project.store)[0].severity == "problem"
