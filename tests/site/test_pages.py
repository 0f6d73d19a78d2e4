"""What the pages say without JavaScript."""

from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from sitegen.errors import UserError
from sitegen.model import PROTOCOL, Audit, NsightProfile, Reported, Verdict
from sitegen.site import files, urls
from tests.site.made_up import (
    GPU,
    NASTY,
    OTHER_GPU,
    claim,
    collect,
    judge,
    launch,
    make_kernel,
    make_task,
    save,
)


def broken_links(project):
    pages = {name: project.page(name) for name in project.contents() if name.endswith(".html")}
    pages.pop("404.html")  # its links start from the server's root
    broken = []
    for name, page in pages.items():
        for link in map(urlsplit, page.values("href") + page.values("src")):
            if not link.scheme:
                target = (
                    ((project.out / name).parent / link.path).resolve() if link.path else project.out / name
                )
                other = pages.get(target.relative_to(project.out).as_posix())
                if not target.is_file() or (link.fragment and link.fragment not in other.values("id")):
                    broken.append((name, link.geturl()))
    return broken


def test_every_link_resolves(shown):
    assert shown.report.kernel_pages == len(shown.collection.kernels)
    assert broken_links(shown) == []


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("index.html", "kernels verified 4 of 10"),
        ("index.html", "tasks clearly faster than PyTorch eager 1 of 4"),
        ("index.html", "of 2 tasks’ best 1.26×"),  # of 2.0 and 0.8; not of the claims of 85× and 9×
        ("index.html", "147× ada/empty Scale wrong Output 0 is unwritten"),
        ("index.html", "Constant untestable"),
        ("tasks/scale/index.html", "=1 ada/best fixed-shape"),
        ("tasks/scale/index.html", "=1 bob/level"),
        ("tasks/scale/index.html", "3 ada/slow sanitizer errors older protocol"),
        ("tasks/scale/index.html", "incorrect out of luck 1 kernel ada/codeless"),
        ("tasks/scale/index.html", "all zeros caught by the trial “as given”"),
        ("tasks/scale/index.html", "aten::mul 1 98.0 µs"),
        ("tasks/constant/index.html", "untestable The output is constant."),
        ("compare.html", "ada has 2 kernels not run"),
        ("compare.html", "over the 1 task that all solved 2.00× 1.98–2.02 1.99×"),
        ("kernels/scale/ada/best.html", "Speedup vs eager 2.00× 95%: 1.98–2.02 1.10× 95%: 1.09–1.11 2.50×"),
        ("kernels/scale/ada/best.html", "vs torch.compile 1.50×"),  # the baseline in eval mode
        ("kernels/scale/ada/slow.html", "vs torch.compile 0.45×"),  # and in train mode
        ("kernels/scale/ada/best.html", "PyTorch eager with TF32 80.0 µs"),
        ("kernels/scale/ada/best.html", "Wall time per call 61.0 µs"),
        ("kernels/scale/ada/best.html", "Peak memory 3 MB"),
        ("kernels/scale/ada/best.html", "Time in its own kernels 97%"),
        ("kernels/scale/ada/best.html", "It fails at half the size."),
        ("kernels/scale/ada/best.html", "64% of what this GPU can do"),
        ("kernels/scale/ada/best.html", "95% of all launches void scale<float>(const T1 *"),
        ("kernels/scale/ada/best.html", "Flux Level 3 zap"),
        ("kernels/scale/ada/best.html", "TomorrowsRule Nsight advice · estimated global speedup 12%"),
        ("kernels/scale/ada/best.html", "scale<float> 24 0 B 8 B 16 B 16 B"),
        (
            "kernels/scale/ada/best.html",
            "bugprone-narrowing-conversions 7:13 narrowing line 6: declared here",
        ),
        ("kernels/scale/ada/best.html", "in eval mode. Trial Result"),
        ("kernels/scale/ada/best.html", "negated passed 4.0e-8 1.0e-6 2.0e-8 12"),
        ("kernels/scale/ada/best.html", "--source ada=runs/ada --task scale --kernel best --seed 7 --force"),
        ("kernels/scale/ada/slow.html", "Takes 4.00× as long as the best, ada/best"),
        ("kernels/scale/ada/slow.html", "An older version of the judge"),
        ("kernels/scale/ada/slow.html", "racecheck 8 error: Race on y"),
        ("kernels/scale/ada/slow.html", "clang-tidy No warnings."),
        ("kernels/scale/bob/level.html", "clang-tidy Not linted."),
        ("kernels/scale/bob/level.html", "The driver keeps its counters to itself."),
        ("kernels/scale/bob/broken.html", "kernel.cu(7) : error: expected a ;"),
        ("kernels/scale/ada/codeless.html", "not-run The source holds no code for this kernel."),
        ("kernels/bare/bob/orphan.html", "not-run The source holds no runnable reference"),
        (
            "kernels/scale/ada/unseen.html",
            "not-run Not measured yet. The source’s claim, on H100, not checked",
        ),
    ],
)
def test_page_says(shown, path, expected):
    assert expected in shown.page(path).text


def test_a_task_that_only_another_device_measured_leads_there(shown):
    (path,) = shown.out.glob("gpus/*.html")
    page = shown.page(path)
    assert f"Norm Not measured here, but on {GPU}" in page.text
    assert f"../tasks/norm/index.html#{urls.on_device(GPU)}" in page.values("href")


def test_each_device_has_its_own_leaderboard(shown):
    (path,) = (name for name in shown.contents() if name.startswith("gpus/"))
    assert "Scale ada/slow 3.00×" in shown.page(path).text
    assert "3.00×" not in shown.page("index.html").text


def test_gpu_option_chooses_the_leading_device(project):
    kernel = make_kernel(make_task(), "k")
    judge(project.store, kernel, 2.0)
    judge(project.store, kernel, Verdict.WRONG, device=OTHER_GPU)
    project.build(collect(kernel), gpu="y200")
    assert project.page("kernels/scale/k.html").meta("og:title") == "k: wrong"
    assert "Kernels that failed Verdict Kernel What happened wrong k" in project.page("index.html").text
    with pytest.raises(UserError, match=f"matches no device.*{GPU}, {OTHER_GPU}"):
        project.build(collect(kernel), gpu="Z9")


def test_sharing_tags_and_credit(shown):
    page = shown.page("kernels/scale/ada/best.html")
    assert page.meta("og:title") == "ada/best: verified, 2.00× PyTorch eager"
    assert GPU in page.meta("og:description")
    address = "https://example.org/report/kernels/scale/ada/best.html"
    assert ("link", {"rel": "canonical", "href": address}) in page.tags
    assert (
        "https://clang.llvm.org/extra/clang-tidy/checks/bugprone/narrowing-conversions.html"
        in page.values("href")
    )
    for name in shown.contents():
        if name.endswith(".html") and name not in ("404.html", "method.html"):
            assert "Test kernels , by the test suite. Licence: CC BY 4.0" in shown.page(name).text, name


def locations(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}loc")]


def test_sitemap_lists_every_page(shown):
    listed = locations(shown.out / "sitemap.xml")
    assert len(listed) == shown.report.pages == sum(name.endswith(".html") for name in shown.contents()) - 1
    assert {"https://example.org/report/", "https://example.org/report/tasks/scale/"} <= set(listed)


def test_a_base_url_that_is_only_a_path_claims_no_address(project):
    project.build(collect(make_kernel(make_task(), "k")), base_url="/report/")
    assert not (project.out / "sitemap.xml").exists()
    assert "og:url" not in (project.out / "index.html").read_text()
    assert "/report/" in (project.out / "404.html").read_text()


def test_long_sitemap_is_split(project, monkeypatch):
    monkeypatch.setattr(files, "_SITEMAP_LIMIT", 3)
    report = project.build(collect(make_kernel(make_task(), "k")), base_url="https://example.org/")
    parts = [locations(project.out / Path(part).name) for part in locations(project.out / "sitemap.xml")]
    assert (max(map(len, parts)), sum(map(len, parts))) == (3, report.pages)


def test_reported_only_site_says_so_and_ranks_claims(project):
    task = make_task()
    project.build(
        collect(make_kernel(task, "a", reported=claim(2.0)), make_kernel(task, "b", reported=claim(4.0)))
    )
    assert "every figure is the source’s own claim" in project.page("index.html").text
    assert "Scale b 4.00×" in project.page("index.html").text
    assert project.page("kernels/scale/a.html").meta("og:title") == "a: not-run, reported at 2.00×"
    assert "rank among claims 2 of 2" in project.page("kernels/scale/a.html").text


def test_unreadable_cell_costs_one_section_and_warns_on_every_build(project):
    cells = {"nsight_cell": "{'metrics': {", "operators_cell": "{'aten::add': {'cpu_time_total': 1.0}}"}
    collection = collect(make_kernel(make_task(), "k", reported=claim(2.0, **cells)))
    first, second = project.build(collection), project.build(collection)
    assert first.warnings == second.warnings
    assert [warning[:29] for warning in first.warnings] == ["scale/k: The NCU_Profile cell"]
    assert second.written == 0
    assert "aten::add" in project.page("kernels/scale/k.html").text


def test_top_limits_pages_but_not_summaries(project):
    task = make_task()
    outcomes = {
        "fast": (3.0, 3.0),
        "slow": (9.0, 1.0),
        "liar": (50.0, Verdict.WRONG),
        "modest": (2.0, Verdict.WRONG),
    }
    kernels = [make_kernel(task, name, reported=claim(claimed)) for name, (claimed, _) in outcomes.items()]
    for kernel in kernels:
        judge(project.store, kernel, outcomes[kernel.name][1])
    judge(project.store, kernels[0], 1.0, device=OTHER_GPU)
    project.build(collect(*kernels), top=1)
    assert sorted(path.stem for path in project.out.glob("kernels/*/*")) == ["fast", "liar"]
    assert "kernels verified 2 of 4" in project.page("index.html").text
    assert {row["name"] for row in project.csv_rows() if not row["url"]} == {"slow", "modest"}
    assert broken_links(project) == []


def test_odd_figures_still_render(project):
    task, infinity = make_task(), float("inf")
    claims = [
        Reported(True, 0.0, speedup_eager=infinity, max_diff=float("nan")),
        Reported(True, 1e-9, speedup_eager=1e300),
        Reported(True, -1.0, speedup_eager=-2.0),
        Reported(True),
        Reported(),
    ]
    kernels = [make_kernel(task, f"k{number}", reported=reported) for number, reported in enumerate(claims)]
    assert project.build(collect(*kernels)).kernel_pages == 5
    for kernel in kernels:
        judge(project.store, kernel, 2.0, spread=infinity)
    judge(project.store, kernels[0], Verdict.VERIFIED, protocol=PROTOCOL + 1)  # with no timing
    assert project.build(collect(*kernels)).kernel_pages == 5
    assert broken_links(project) == []


def test_task_is_untestable_only_if_every_mode_is(project):
    task = make_task()
    save(project.store, task, Audit, protocol=PROTOCOL, testable=False, reason="Random.")
    project.build(collect(make_kernel(task, "k")))
    assert "Scale untestable Random." in project.page("tasks/scale/index.html").text
    save(project.store, task, Audit, protocol=PROTOCOL, testable=True, mode="eval")
    project.build(collect(make_kernel(task, "k")))
    assert "Scale untestable" not in project.page("tasks/scale/index.html").text


def test_empty_collection_renders(project):
    assert project.build(collect()).kernel_pages == 0
    assert "0 kernels for 0 tasks" in project.page("index.html").text


def test_a_collections_text_stays_text(hostile_site):
    for name in (
        "index.html",
        "tasks/nasty/index.html",
        "kernels/nasty/second.html",
        "kernels/nasty/third.html",
    ):
        page = hostile_site.page(name)
        assert NASTY in page.text
        assert not {"img", "t"} & {tag for tag, _ in page.tags}
        assert not [link for link in page.values("href") if link.startswith("javascript:")]
    markup = (
        data for name, data in hostile_site.contents().items() if not name.endswith((".csv", ".txt", ".gz"))
    )
    assert b"</script><img" not in b"".join(markup)


def test_a_ranking_on_a_cpu_is_not_said_to_be_by_gpu_time(project):
    kernel = make_kernel(make_task(), "k")
    judge(project.store, kernel, 2.0, device="CPU: Imaginary Z1")
    project.build(collect(kernel))
    assert "By CPU time." in project.page("tasks/scale/index.html").text


def test_a_profile_of_part_of_a_call_says_so(project):
    kernel, tool = make_kernel(make_task(), "network"), "Nsight Compute; 16 of the call's 83 launches"
    judge(project.store, kernel, 2.0)
    save(project.store, kernel, NsightProfile, launches=(launch(50.0),), tool=tool, coverage=0.6)
    project.build(collect(kernel))
    text = project.page("kernels/scale/network.html").text
    assert tool in text
    assert "60% of all launches" in text
