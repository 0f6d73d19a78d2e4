"""Finding one's way in Chromium: devices, diffs, ranges of lines and the explorer's address."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.site.made_up import GPU, OTHER_GPU, claim, collect, make_kernel, make_task
from tests.site.test_browser import BEST, SLOW, listed, visit


def test_a_second_gpus_leaderboard_leads_to_its_own_figures(tab, shaped):
    visit(tab, shaped, "index.html")
    tab.get_by_role("link", name=OTHER_GPU).click()
    tab.get_by_role("link", name="Rows", exact=True).click()
    expect(tab.locator(".stats:visible")).to_contain_text("4.00×")
    tab.locator(".ranking:visible").get_by_role("link", name="small").click()
    card = tab.locator(".verdict:visible")
    expect(card.locator("dd").first).to_have_text("4.00×")
    expect(tab.locator("h1")).to_be_in_viewport()
    tab.get_by_role("link", name="Source", exact=True).click()
    expect(card.locator("dd").first).to_have_text("4.00×")
    card.get_by_role("link", name=GPU).click()
    expect(card.locator("dd").first).to_have_text("1.14×")


def test_the_address_picks_the_gpu_without_scripts(browser, shaped):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        visit(tab, shaped, "kernels/rows/team-a/wide.html")
        tab.locator(".elsewhere:visible a").click()
        expect(tab.locator(".verdict:visible > p").first).to_have_text(f"crashed on {OTHER_GPU}")


def test_diff_against_any_kernel_covers_every_file_and_has_an_address(tab, shown):
    visit(tab, shown, BEST)
    tab.get_by_role("button", name="Diff against another").click()
    tab.get_by_label("Against").select_option(label="bob/broken")
    expect(tab.locator(".removed").first).to_contain_text("// bobbroken")
    tab.reload()
    expect(tab.locator(".removed").first).to_contain_text("// bobbroken")
    expect(tab.locator(".added").last).to_have_text("+ #define TILE 8")


def test_a_line_link_works_again_while_the_diff_is_open(tab, shown):
    visit(tab, shown, f"{SLOW}#L8")
    tab.get_by_role("button", name="Diff against the best").click()
    expect(tab.locator(".removed").first).to_be_visible()
    tab.get_by_role("link", name="line 8").click()
    expect(tab.locator("#L8")).to_be_in_viewport()


@pytest.mark.parametrize("missing", [BEST, "tasks/scale/shared.js"])
def test_a_diff_that_cannot_load_says_so_and_can_be_tried_again(browser, shown, tmp_path, missing):
    site = shutil.copytree(shown.out, tmp_path / "site")
    (site / missing).unlink()
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto((site / SLOW).as_uri())
        tab.get_by_role("button", name="Diff against the best").click()
        expect(tab.get_by_text("The diff couldn’t be loaded.")).to_be_visible()
        shutil.copy(shown.out / missing, site / missing)
        tab.get_by_role("button", name="Try again").click()
        expect(tab.locator(".removed").first).to_contain_text("// adabest")


def test_a_range_of_lines_by_keyboard(tab, shown):
    visit(tab, shown, f"{BEST}#L5")
    tab.focus("#code")
    for key in ("ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowUp"):
        tab.keyboard.press(key)
    expect(tab).to_have_url(tab.url.partition("#")[0] + "#L6-L8")


def test_a_range_of_lines_by_touch(browser, shown):
    with browser.new_context(has_touch=True, viewport={"width": 360, "height": 700}) as context:
        tab = context.new_page()
        visit(tab, shown, BEST)
        for line, fragment in ((8, "#L8"), (5, "#L5-L8"), (11, "#L11")):
            tab.tap(f"#L{line} a[data-line]")
            expect(tab).to_have_url(tab.url.partition("#")[0] + fragment)


@pytest.mark.parametrize(
    ("query", "said", "rows"),
    [
        ("verdict=nonsense", "Unknown verdict “nonsense”, so no kernel matches.", 0),
        ("gpu=Z9&flag=fast", "Unknown flag “fast” and gpu “Z9”", 0),
        ("colour=red", "Unknown filter “colour” was ignored.", 10),
    ],
)
def test_explorer_says_what_is_unknown(tab, shown, query, said, rows):
    visit(tab, shown, f"explorer.html?{query}")
    expect(tab.get_by_role("status")).to_contain_text(said)
    assert len(listed(tab)) == rows


def test_explorer_gives_entrants_names_and_shapes(tab, shaped):
    visit(tab, shaped, "explorer.html")
    tab.get_by_label("Entrant").select_option(label="Team A")
    assert listed(tab) == ["Team A/only", "Team A/wide"]
    expect(tab.locator("tbody tr").first).to_contain_text("Single · float32[8, 8]")


def test_explorer_searches_no_hash_and_keeps_its_place(tab, project):
    task = make_task()
    kernels = (make_kernel(task, f"k{n}-abc123", name=f"k{n}", reported=claim(2 + n)) for n in range(60))
    project.build(collect(*kernels))
    visit(tab, project, "explorer.html?q=abc")
    assert listed(tab) == []
    tab.get_by_label("Search").fill("k")
    tab.get_by_role("button", name="Show more").click()
    link = tab.get_by_role("link", name="k15", exact=True)
    link.click()
    tab.go_back()
    expect(link).to_be_in_viewport()
    assert len(listed(tab)) == 50
