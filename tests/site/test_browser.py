"""The real pages in Chromium, from file:// unless a test starts a server."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from sitegen.analysis.ranking import boards_of
from sitegen.analysis.results import Entry
from sitegen.site.scripts import explorer_script
from tests.site.made_up import NASTY, OTHER_GPU, claim, collect, make_kernel, make_task

BEST, SLOW = "kernels/scale/ada/best.html", "kernels/scale/ada/slow.html"
KINDS = ["index.html", "explorer.html", "compare.html", "method.html", "404.html", "tasks/scale/index.html"]
KINDS += [BEST, SLOW, "kernels/scale/bob/broken.html", "kernels/scale/ada/unseen.html"]
SHAPED = [
    "index.html",
    "tasks/rows/index.html",
    "kernels/rows/team-a/wide.html",
    "kernels/rows/team-b/torn.html",
]


def visit(tab, project, path):
    tab.goto(f"{project.out.as_uri()}/{path}")


def clipboard(tab):
    return tab.evaluate("navigator.clipboard.readText()")


def source_of(project, slug):
    return next(kernel.source for kernel in project.collection.kernels if kernel.slug == slug)


def listed(tab):
    return tab.locator(".explorer tbody td:first-child > a").all_inner_texts()


def test_pages_fit_a_phone(tab, shown, shaped):
    tab.set_viewport_size({"width": 360, "height": 700})
    for project, path in [*product([shown], KINDS), *product([shaped], SHAPED)]:
        visit(tab, project, path)
        tab.evaluate("for (const details of document.querySelectorAll('details')) details.open = true")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_axe_finds_nothing_serious(tab, shown, shaped, scheme, width):
    axe = Axe()
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 700})
    serious = []
    for project, path in [*product([shown], KINDS), *product([shaped], SHAPED[1:3])]:
        visit(tab, project, path + "#L5-L7" * (path == SLOW))
        tab.evaluate("for (const details of document.querySelectorAll('details')) details.open = true")
        for found in axe.run(tab, options={"resultTypes": ["violations"], "preload": False}).response[
            "violations"
        ]:
            if found["impact"] in ("serious", "critical"):
                serious.append(
                    (path, found["id"], found["nodes"][0]["html"], found["nodes"][0]["failureSummary"])
                )
    assert serious == []


def test_line_links(tab, shown):
    visit(tab, shown, f"{BEST}#L6-L8")
    assert tab.locator(".selected").evaluate_all("lines => lines.map(line => line.id)") == ["L6", "L7", "L8"]
    expect(tab.locator("#L6")).to_be_in_viewport()
    tab.click("#L4 a")
    tab.click("#L2 a", modifiers=["Shift"])
    expect(tab).to_have_url(tab.url.partition("#")[0] + "#L2-L4")
    tab.get_by_role("link", name="7:13").click()
    expect(tab.locator(".selected.marked")).to_contain_text("int i = blockIdx.x")


def test_copy_and_download_give_the_source(tab, shown):
    visit(tab, shown, BEST)
    tab.get_by_role("button", name="Copy", exact=True).click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    assert clipboard(tab) == source_of(shown, "best")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "best.cu"
    assert download.value.path().read_text() == source_of(shown, "best")


def test_copy_as_markdown_by_keyboard(tab, shown):
    visit(tab, shown, SLOW)
    # The skip link, the task, the reference, the best kernel, the other GPU, the button.
    for key in ("Tab", "Enter", *["Tab"] * 5, "Enter"):
        tab.keyboard.press(key)
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    text = clipboard(tab)
    assert text.startswith(f"**[ada/slow](<https://example.org/report/{SLOW}>)** for Scale\n\n**verified")
    assert "|---|--:|--:|--:|\n" in text
    assert "| Speedup vs eager | 0.50× (95%: 0.49–0.51) | 3.00× (95%: 2.97–3.03) | 3.00× |" in text


def test_diff_reference_and_the_best_kernels_metrics(tab, shown):
    visit(tab, shown, SLOW)
    tab.get_by_role("button", name="Diff against the best").click()
    expect(tab.locator(".removed").first).to_have_text("- if (i < n) y[i] = x[i] * 2.0f; // adabest")
    expect(tab.locator(".added")).to_have_text("+ if (i < n) y[i] = x[i] * 2.0f; // adaslow")
    tab.get_by_role("link", name="line 8").click()
    expect(tab.locator("#L8")).to_be_visible()
    tab.get_by_text("PyTorch reference").click()
    expect(tab.locator("#reference pre")).to_contain_text("def module_fn(x):")
    row = tab.locator(".metrics tr", has_text="Achieved occupancy")
    expect(row.locator("td")).to_have_text(["12.5%", "81.5%"])
    tab.get_by_role("button", name="Explain metrics").click()
    expect(row.locator("small")).to_be_visible()


def test_explorer_filters_sorts_and_keeps_its_state_in_the_address(tab, shown):
    visit(tab, shown, "explorer.html")
    assert listed(tab)[:4] == ["ada/best", "bob/level", "ada/only", "ada/slow"]
    tab.get_by_label("Search").fill("scale ADA")
    tab.select_option("[name=verdict]", "verified")
    tab.get_by_role("button", name="Speedup").click()
    tab.reload()
    assert listed(tab) == ["ada/slow", "ada/best"]
    tab.select_option("[name=gpu]", OTHER_GPU)
    assert listed(tab) == ["ada/best", "ada/slow"]
    tab.get_by_role("link", name="ada/slow").click()
    expect(tab.locator(".verdict:visible")).to_contain_text("3.00×")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("flag=sanitizer", ["ada/slow"]),
        ("flag=older+protocol", ["ada/slow"]),
        ("level=2&entrant=bob", ["bob/orphan"]),
        ("task=norm&sort=nonsense&verdict=Verified", ["ada/only"]),
        ("verdict=failed&sort=claim", ["ada/empty", "bob/broken"]),
        ("reported=incorrect", ["ada/codeless"]),
        ("q=(*", []),
    ],
)
def test_explorer_addresses(tab, shown, query, expected):
    visit(tab, shown, f"explorer.html?{query}")
    assert listed(tab) == expected


def test_explorer_finds_the_same_however_a_search_was_typed(tab, project):
    task = make_task()
    project.build(collect(*(make_kernel(task, name) for name in ("ab_xy", "abc", "b_xyz", "q"))))
    visit(tab, project, "explorer.html?sort=name")
    steps = {"ab": "ab_xy abc", "abc": "abc", "ab x": "ab_xy", "xy": "ab_xy b_xyz", "xy xyz": "b_xyz"}
    for text, names in {**steps, "": "ab_xy abc b_xyz q"}.items():
        tab.get_by_label("Search").fill(text)
        assert listed(tab) == names.split()


def test_explorer_draws_only_a_screenful_of_a_large_collection(tab, project):
    task = make_task()
    kernels = [make_kernel(task, f"k{number}", reported=claim(1 + number / 100)) for number in range(30_615)]
    project.build(collect(kernels[0]))
    boards = boards_of([task], [Entry(kernel, {}) for kernel in kernels], [])
    (project.out / "data/kernels.js").write_text(explorer_script(boards, []))
    visit(tab, project, "explorer.html")
    expect(tab.get_by_role("status")).to_have_text("30,615 of 30,615 kernels. As reported, not measured.")
    tab.get_by_role("button", name="Show more").click()
    assert (len(listed(tab)), listed(tab)[0]) == (50, "k30614")


def test_scripts_keep_a_collections_text_as_text(tab, hostile_site):
    for path in (
        "index.html",
        "tasks/nasty/index.html",
        "404.html",
        "explorer.html",
        "kernels/nasty/second.html",
    ):
        visit(tab, hostile_site, path)
        if path == "explorer.html":
            assert listed(tab) == [f"{NASTY} #{attempt}" for attempt in (1, 2, 3)]
        if path.startswith("kernels"):
            tab.get_by_role("button", name="Diff against the best").click()
            tab.get_by_text("PyTorch reference").click()
            for selector in (".removed", "#reference pre", "#L2"):
                expect(tab.locator(selector)).to_contain_text(NASTY)
        assert (tab.locator("img").count(), tab.evaluate("window.owned")) == (0, None)


class LikePages(SimpleHTTPRequestHandler):
    def send_error(self, code, *_):
        self.send_response(code)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        with open(f"{self.directory}/public/404.html", "rb") as page:  # noqa: PTH123
            self.wfile.write(page.read())


@pytest.mark.parametrize("base_url", ["", "https://example.org/public"])
def test_not_found_page_leads_to_the_task_under_a_sub_path(tab, project, base_url):
    project.build(collect(make_kernel(make_task(), "k"), make_kernel(make_task(), "j")), base_url=base_url)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(LikePages, directory=project.root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            tab.goto(f"http://127.0.0.1:{server.server_port}/public/kernels/scale/someone/gone.html")
            tab.get_by_role("link", name="Scale").click()
            tab.get_by_role("link", name="k", exact=True).click()
            expect(tab.locator("#L1")).to_have_text("#include <torch/extension.h>")
            tab.get_by_role("button", name="Diff against another").click()
            expect(tab.locator(".removed")).to_contain_text("// j")
        finally:
            server.shutdown()
