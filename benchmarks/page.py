"""The explorer in headless Chromium, with WebGL drawn by the processor."""

import re
import statistics
import sys
import time
from pathlib import Path

from measuring import medians, print_limit, print_row
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
NOVEL = ROOT.parent / "shared" / "data" / "text" / "david-copperfield.txt"

sys.path.append(str(ROOT / "tests"))
from driving import COUNT_DRAWS, drop_file, explorer, launch  # noqa: E402

# Milliseconds from moving a slider until the page has what depends on it.
TIME_SLIDER = """([id, position]) => new Promise((done) => {
  const slider = document.getElementById(id), start = performance.now();
  new MutationObserver((_, observer) => {
    if (document.body.dataset.waiting === "true") return;
    observer.disconnect();
    done(performance.now() - start);
  }).observe(document.body, { attributes: true });
  slider.value = position;
  slider.dispatchEvent(new Event("input"));
})"""
SLIDES = {
    "k": [-2.9 + 0.2 * step for step in range(19)],
    "order": [1, 3, 5, 2, 4] * 2,
    "temperature": [0.2 + 0.15 * step for step in range(15)],
}


def exploring(folder: Path) -> None:
    if not NOVEL.exists():
        sys.exit(f"The explorer's benchmarks need Project Gutenberg's David Copperfield at {NOVEL}.")
    with sync_playwright() as playwright, launch(playwright) as browser:
        _start(browser)  # compiles
        print_limit("`explore` to a moving walker", *medians(5, lambda: _start(browser)), "s", 2)
        print_limit("A dropped novel to a moving walker", *medians(5, lambda: _drop(browser)), "s", 2)
        with explorer() as server:
            page = _walking(browser, server)
            small = _slide(page, "built-in", 50)
            _drop_novel(page)
            large = _slide(page, "novel", 300)
            figures = (f"{calls} for {arcs} arcs" for calls, arcs in (large, small))
            print_row("Draw calls a frame", *figures, "", "no more", large[0] <= small[0])
            page.close()
            _memory(_walking(browser, server, "?speed=1000"), server)


def _walking(browser, server, query: str = "", page=None):
    page = page or browser.new_page(viewport={"width": 1280, "height": 800})
    page.add_init_script(COUNT_DRAWS)
    page.goto(server.address + query)
    page.wait_for_function("() => document.querySelector('#generated .drawn')", timeout=120_000)
    return page


def _start(browser) -> float:
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        start = time.perf_counter()
        with explorer() as server:
            _walking(browser, server, page=page)
            return time.perf_counter() - start


def _drop(browser) -> float:
    with explorer() as server, _walking(browser, server) as page:
        return _drop_novel(page)


def _drop_novel(page) -> float:
    drop_file(page, NOVEL)
    start = time.perf_counter()
    page.evaluate("dropFile()")
    page.wait_for_function("() => document.querySelector('#hidden-words').textContent && generated.children[1]")
    return time.perf_counter() - start


def _slide(page, name: str, limit: float) -> tuple[int, int]:
    """Time each slider while the walker runs. Gives the draw calls of a frame, and the arcs in it."""
    for slider, positions in SLIDES.items():
        times = []
        for position in positions:
            page.wait_for_timeout(370)
            times.append(page.evaluate(TIME_SLIDER, [slider, position]))
        median = statistics.median(times)
        figures = f"{median:.0f} ms", "", f"slowest {max(times):.0f} ms", f"at most {limit} ms"
        print_row(f"The {slider} slider, {name}", *figures, median <= limit)
    return page.evaluate("drawCalls"), int(re.search(r"(\d+) arcs", page.get_attribute("#canvas", "aria-label"))[1])


def _memory(page, server) -> None:
    """From after the first 30,000 tokens, by when the browser has compiled the page's code."""
    tools = page.context.new_cdp_session(page)

    def megabytes_after(tokens: int) -> tuple[float, float]:
        is_there = f"() => Number(document.querySelector('#tokens').textContent.replace(',', '')) >= {tokens}"
        page.wait_for_function(is_there, polling=500, timeout=600_000)
        tools.send("HeapProfiler.collectGarbage")
        resident = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        return tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6, int(resident) * 1024 / 1e6

    for name, early, late in zip(
        ("page's heap", "server"), megabytes_after(30_000), megabytes_after(130_000), strict=True
    ):
        figures = f"{early:.1f} to {late:.1f} MB", "", f"{late / early - 1:+.0%}", "within 10%"
        print_row(f"Memory over 100,000 tokens, {name}", *figures, late <= 1.1 * early)
