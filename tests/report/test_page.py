"""The HTML report in headless Chromium, with JavaScript off unless a test is about it."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from report.trees import HEAT, blocked, write_tree

from annotator import api
from annotator.report.html.page import report_page

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report on some paths, and checks what must hold of every page."""
    pages = []

    def show(*paths, **settings):
        file = tmp_path / "report.html"
        file.write_bytes(report_page(api.report(paths)).encode())
        page = browser.new_page(**{"java_script_enabled": False, **settings})
        pages.append(page)
        fetched, complaints = [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        assert (fetched, complaints) == ([file.as_uri()], [])
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(x => x.id)")
        links = page.evaluate(
            "[...document.querySelectorAll('a')].map(x => x.getAttribute('href'))"
        )
        assert len(ids) == len(set(ids))
        assert set(links) <= {f"#{name}" for name in ids}
        return page

    yield show
    for page in pages:
        page.close()


def is_on_screen(page, selector):
    box = page.locator(selector).bounding_box()
    return box is not None and 0 <= box["y"] < page.viewport_size["height"]


def test_a_file(show, write):
    path = write("heat.c", HEAT)
    page = show(path)
    (file,) = api.rewrite([path]).files
    assert page.title() == "heat.c · annotate"
    assert page.locator(".l:not(.added)").all_text_contents() == HEAT.splitlines()
    assert page.locator(".l:not(.removed)").all_text_contents() == file.after.decode().splitlines()
    finding = page.locator("#f0-L6 + .finding")
    assert "keep u on the device" in finding.inner_text()
    assert file.findings[0].saving in finding.inner_text()
    assert page.locator(".region td").all_inner_texts()[:4] == ["u[0:n]", "to", "7", "loop"]
    assert (
        page.locator(".card.kernel tr", has_text="declared inside").locator("td").first.inner_text()
        == "i"
    )


def test_the_timeline_shows_every_copy_in_its_loop(show, write):
    page = show(write("heat.c", HEAT))
    band = page.locator(".band").bounding_box()

    def arrows(side):
        found = []
        for arrow in page.locator(f".timeline .{side} .copy").all():
            inside = band["x"] < arrow.bounding_box()["x"] < band["x"] + band["width"]
            found.append(
                (
                    arrow.locator("title").text_content().replace("\N{MULTIPLICATION SIGN}", "x"),
                    inside,
                )
            )
        return found

    assert page.locator(".count").text_content().startswith("\N{MULTIPLICATION SIGN} steps")
    assert arrows("before") == [
        ("to u[0:n]: n*8 bytes x steps", True),
        ("from u[0:n]: n*8 bytes x steps", True),
    ]
    assert arrows("after")[:2] == [
        ("to u[0:n]: n*8 bytes x 1", False),
        ("from u[n / 2:1]: 8 bytes x (steps+9)/10", True),
    ]
    assert (
        page.locator(".timeline .before .stay").count(),
        page.locator(".timeline .after .stay").count(),
    ) == (0, 1)
    page.get_by_text("Every copy").click()
    assert page.locator(".array tbody tr:visible").count() == 6
    page.locator(".timeline a", has_text="line 7").click()
    assert "#pragma omp target teams" in page.locator(":target").inner_text()
    assert is_on_screen(page, ":target")


def test_long_stretches_are_folded(show, write):
    page = show(write("heat.c", "// far away\n" * 200 + HEAT))
    assert not page.locator("#f0-L1").is_visible() and page.locator("#f0-L207").is_visible()
    page.locator("summary.fold").click()
    assert page.locator("#f0-L1").is_visible()


def test_narrow_and_dark(show):
    size = {"width": 360, "height": 700}
    colours = []
    for scheme in ("light", "dark"):
        page = show(SAMPLES / "bfs.c", viewport=size, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        style = page.evaluate(
            "(s => [s.color, s.backgroundColor])(getComputedStyle(document.body))"
        )
        colours.append([int(colour[4:].partition(",")[0]) for colour in style])
    (ink, paper), (dark_ink, dark_paper) = colours
    assert paper - ink > 150 and dark_ink - dark_paper > 150


def test_text_stays_text(show, write):
    markup = "</script></style></div><img src=x onerror=\"document.title='x'\"><b id=bold>&amp; {{ 7 * 7 }}"
    name = os.fsdecode(b"<i id=italic> \"&'\xff.c")
    path = write(name, "")
    odd = b"// caf\xe9 \xe2\x80\xae\x1b[0m \xc3\xa9\r\n"
    path.write_bytes(f"// {markup}\n".encode() + odd + HEAT.encode())
    write("error.c", f"#error {markup}\n#pragma omp target\n")
    page = show(".", java_script_enabled=True)
    assert page.title() == "2 files · annotate"
    assert page.locator("script, img, #bold, #italic").count() == 0
    assert markup in page.locator(".overview .finding").inner_text()
    page.get_by_role("link", name="<i id=italic> \"&'\\xff.c").click()
    assert page.locator(".l:visible").all_inner_texts()[:2] == [
        f"// {markup}",
        "// caf\\xe9 \\u202e\\x1b[0m é",
    ]


def test_a_tree(show, write):
    write_tree(write)
    api.write(api.rewrite([write("done.c", HEAT.replace("simulate", "done"))]))
    page = show(".", viewport={"width": 400, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert page.locator(".overview .blocker b").all_inner_texts() == [
        "deep/large.c:7",
        "a_small.c:7",
    ]
    assert "2*steps*n*n*8" in page.locator(".overview .blocker").first.inner_text()
    rows = [row.split("\t")[:2] for row in page.locator(".overview tbody tr").all_inner_texts()]
    assert rows == [
        ["heat.c", "ready"],
        ["done.c", "migrated"],
        ["deep/large.c", "blocked"],
        ["a_small.c", "blocked"],
        ["broken.c", "failed"],
    ]
    assert page.locator(".file:visible").count() == 0

    page.get_by_role("link", name="deep/large.c:7").click()
    assert page.locator("h1:visible").all_inner_texts() == ["deep/large.c blocked"]
    assert "log_state(b)" in page.locator(":target").inner_text() and is_on_screen(page, ":target")
    page.get_by_role("link", name="All files").click()
    page.get_by_role("link", name="heat.c", exact=True).click()
    assert page.locator("h1:visible").all_inner_texts() == ["heat.c ready"]
    assert is_on_screen(page, "h1:visible")
    page.go_back()
    assert page.locator(".overview").is_visible()


def test_a_large_tree_leaves_out_what_nothing_refers_to(show, write):
    for index in range(12):
        write(f"f{index}.c", "// far away\n" * 100 + blocked(f"f{index}", f"n + {index}"))
    page = show(".")
    assert page.locator("#f0-L1").count() == 0 and page.locator("#f0-L107").count() == 1
    assert page.locator(".overview .blocker:visible").count() == 10
    page.get_by_text("2 more").click()
    assert page.locator(".overview .blocker b").last.inner_text() == "f0.c:107"


def test_headers_that_were_not_given_and_files_that_are_not_text(show, write):
    write("solver.h", blocked("solve", "n").replace("void solve", "static void solve"))
    main = write("main.c", '#include "solver.h"\nvoid run(double *b) { solve(9, 9, b); }\n')
    assert "solver.h:4" in show(main).locator(".card.kernel h3").inner_text()
    page = show(main, write("binary.c", "\0\n#pragma omp target\n"), "missing.c")
    assert sorted(page.locator(".file h1").all_text_contents()) == [
        "binary.c failed",
        "main.c no kernels",
        "missing.c failed",
        "solver.h included",
    ]
