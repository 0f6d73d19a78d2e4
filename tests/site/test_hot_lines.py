"""Hot lines on the page, in Chromium from file://, and in the terminal. No figure here was measured."""

import shutil
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from rich.console import Console

from sitegen.model import Cause, HotLine, Instruction, LineProfile, Transfers
from sitegen.pipeline.check_hot_lines import hot_lines_json, print_hot_lines
from sitegen.site.gather import Gatherer
from tests.site.made_up import GPU, NASTY, OTHER_GPU, collect, judge, make_kernel, make_task, save
from tests.site.pages import Project

PAGE, SASS = "kernels/scale/strided.html", "data/sass/scale/strided.js"
LOAD = Instruction("scale", 0x40, "LDG.E R2, [R2.64] </script><b>", 0.7)
LINES = (
    HotLine("", 8, 0.8, (("long_sb", 0.72),), sectors=Transfers(800, 100), sass=(LOAD,), instructions=70),
    HotLine("", 7, 0.15, (("tomorrows_reason", 0.15),)),
    HotLine("library.hpp", 4, 0.0495, (("short_sb", 0.04),), library_text=NASTY),
    HotLine("", 6, 0.0005, (("imc", 0.0005),)),
)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    project, task = Project(tmp_path_factory.mktemp("sampled")), make_task()
    strided, refused, plain = kernels = [make_kernel(task, name) for name in ("strided", "refused", "plain")]
    for kernel in kernels:
        judge(project.store, kernel, 2.0)
    judge(project.store, strided, 2.0, device=OTHER_GPU)
    save(project.store, strided, LineProfile, lines=LINES, samples=2000)
    save(project.store, strided, LineProfile, lines=(replace(LINES[1], share=1.0),), device=OTHER_GPU)
    save(project.store, refused, LineProfile, cause=Cause.NO_PERMISSION, unavailable="No counters.")
    project.collection = collect(strided, refused, plain)
    project.build(project.collection)
    return project


def test_the_lines_and_their_reasons_need_no_script(sampled):
    page = sampled.page(PAGE)
    assert "80% line 8 if (i < n) y[i] = x[i] * 2.0f;" in page.text
    assert "waiting for data from global memory (90%). Its accesses of global memory are unco" in page.text
    assert all(words in page.text for words in ("“tomorrows_reason”", "line 4 of library.hpp", OTHER_GPU))
    assert page.values("data-share") == ["<0.1%", "15%", "80%"]
    targets = page.values("id")
    assert len(targets) == len(set(targets))
    assert {link[1:] for link in page.values("href") if link.startswith("#")} <= set(targets)
    assert "LDG" not in page.text
    assert "mostly chance" not in page.text


def test_a_handful_of_samples_is_called_chance(tmp_path):
    project, strided = Project(tmp_path), make_kernel(make_task(), "strided")
    judge(project.store, strided, 2.0)
    save(project.store, strided, LineProfile, lines=LINES, samples=8)
    project.build(collect(strided))
    assert "these shares are mostly chance" in project.page(PAGE).text


def test_only_a_sampled_kernel_pays_for_it(sampled):
    assert f"No hot lines on {GPU}: No counters." in sampled.page("kernels/scale/refused.html").text
    assert "hot_lines" not in (sampled.out / "kernels/scale/plain.html").read_text()
    assert not (sampled.out / "data/sass/scale/plain.js").exists()


def test_a_share_opens_its_line_in_place_and_only_then_loads_sass(tab, sampled):
    tab.goto(f"{sampled.out.as_uri()}/{PAGE}")
    assert tab.evaluate("window.sitegenSource") == sampled.collection.kernels[0].source
    assert tab.evaluate("window.sitegenSass") is None
    share, opened = tab.locator("#L8 .heat a"), tab.locator("#L8 + .opened-line")
    share.click()
    expect(opened.locator("pre")).to_have_text(f"70% 0040 {LOAD.text} … and 69 more with fewer samples")
    expect(opened).to_contain_text("8× as many 32-byte sectors")
    share.press("Space")
    expect(opened).to_have_count(0)
    tab.locator(".hot-line summary").first.click()
    expect(tab.locator(".hot-line pre").first).to_contain_text(LOAD.text)


def test_without_scripts_a_share_opens_its_entry(browser, sampled):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{sampled.out.as_uri()}/{PAGE}")
        tab.click(".heat a[data-share='<0.1%']")
        expect(tab.get_by_text("waiting for a constant")).to_be_visible()


def test_sass_that_is_missing_says_so_and_is_asked_for_again(browser, sampled, tmp_path):
    site = shutil.copytree(sampled.out, tmp_path / "site")
    (site / SASS).unlink()
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto((site / PAGE).as_uri())
        tab.click("#L8 .heat a")
        expect(tab.locator(".opened-line")).to_contain_text("could not be loaded")
        shutil.copy(sampled.out / SASS, site / SASS)
        tab.click("#L8 .heat a", click_count=2)
        expect(tab.locator(".opened-line")).to_contain_text(LOAD.text)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_open_lines_fit_the_screen_and_pass_axe(tab, sampled, scheme, width):
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 700})
    tab.goto(f"{sampled.out.as_uri()}/{PAGE}")
    tab.click("#L8 .heat a")
    tab.evaluate("for (const details of document.querySelectorAll('details')) details.open = true")
    expect(tab.locator(".sass")).to_have_count(6)
    assert tab.evaluate("L8.scrollIntoView(), code.scrollLeft") == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    violations = (
        Axe()
        .run(tab, context={"include": [[".hot-lines"], ["#code"]]}, options={"preload": False})
        .response["violations"]
    )
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


def test_check_prints_the_hottest_lines(sampled):
    evidence = Gatherer(sampled.store).evidence(sampled.collection.kernels[0])[GPU]
    out = Console(width=200, markup=False)
    with out.capture() as printed:
        print_hot_lines(out, evidence)
    assert "  80%  line 8: if (i < n) y[i] = x[i] * 2.0f;  // strided\n       Its warps are" in printed.get()
    assert [(line["file"], line["line"]) for line in hot_lines_json(evidence)] == [
        ("", 8),
        ("", 7),
        ("library.hpp", 4),
    ]
