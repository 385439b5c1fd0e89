"""Times the inspector in Chromium on a graph of 300 nodes, 10,000 threads and a history of 5,000 steps.

`python -m benchmarks.inspector` needs `playwright`, and `chromium` on PATH. The server is on loopback, with SQLite.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from saa_graph import (
    END,
    START,
    AppendStrategy,
    CompileConfig,
    CompiledGraph,
    OverAllState,
    RunnableConfig,
    SqliteSaver,
    StateGraph,
    interrupt,
)

NODES, THREADS, STEPS = 300, 10_000, 5_000
_ROW = 5
_NOTE_FREEZES = """
    window.freezes = [0];
    new PerformanceObserver((list) => freezes.push(...list.getEntries().map((each) => each.duration)))
        .observe({entryTypes: ["longtask"]});
"""


def build_graph() -> CompiledGraph:
    """Rows of five nodes, in a loop. Each has edges to two of the next row and to END. Every step appends to a list."""

    def step(state: OverAllState) -> dict[str, Any]:
        if state.get("ask"):
            interrupt("Go on?")
        return {"left": state["left"] - 1, "log": f"{state['left']} steps were left"}

    def router(targets: list[str]) -> Callable[[OverAllState], str]:
        return lambda state: targets[state["left"] % 7 % 2] if state["left"] else END

    graph = StateGraph("large", lambda: {"log": AppendStrategy(), "left": lambda old, new: new})
    for number in range(NODES):
        row, column = divmod(number, _ROW)
        targets = [f"node {(row + 1) * _ROW % NODES + (column + shift) % _ROW}" for shift in (0, 1)]
        targets.append(END)
        graph.add_node(f"node {number}", step).add_conditional_edges(f"node {number}", router(targets), targets)
    return graph.add_edge(START, "node 0").compile(CompileConfig.builder().recursion_limit(2 * STEPS).build())


def fill(path: Path) -> None:
    with SqliteSaver(path) as saver:
        graph = build_graph().with_saver(saver)
        for number in range(THREADS - 1):
            graph.invoke({"left": 1, "ask": number % 10 == 0}, RunnableConfig.builder().thread_id(f"t{number}").build())
        with graph.stream({"left": 2 * STEPS}, RunnableConfig.builder().thread_id("long").build()) as outputs:
            for _ in zip(range(STEPS), outputs, strict=False):
                pass


def measure(page: Any, url: str) -> None:
    def timed(what: str, act: Callable[[], object], shown: str) -> None:
        began = time.monotonic()
        act()
        page.locator(shown).first.wait_for(state="attached", timeout=300_000)
        seconds, freeze = time.monotonic() - began, page.evaluate("Math.max(...freezes.splice(1), 0)")
        print(f"{what:45} {seconds:6.2f} s; the page froze for at most {freeze:.0f} ms", flush=True)

    page.add_init_script(_NOTE_FREEZES)
    timed("load the page and draw the graph", lambda: page.goto(url), ".shape")
    timed("read all threads, once after a start", lambda: None, f".pager :text('of {THREADS:,}')")
    timed("open the long thread", page.get_by_role("link", name="long").click, ".details")
    timed("select an older step", lambda: page.keyboard.press("j"), ".step:nth-child(2) .details")
    timed("turn to older steps", page.get_by_role("button", name="Older steps").click, "[aria-label='Selected step']")
    timed("show the state", lambda: page.keyboard.press("2"), ".toggle")
    timed("filter the waiting threads", page.get_by_role("button", name="Waiting").click, ".pager :text('of 1,000')")


def main() -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "threads.db"))
        command = [sys.executable, "-m", "saa_graph", "serve", "benchmarks.inspector:build_graph", "--port", "0"]
        root = Path(__file__).parents[1]
        with subprocess.Popen([*command, "--saver", path], cwd=root, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                with sync_playwright() as playwright:
                    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                    measure(browser.new_page(), server.stdout.readline().strip())
            finally:
                server.kill()


if __name__ == "__main__":
    main()
