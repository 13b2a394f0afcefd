"""Click to painted frame in Chromium, against re-running a cell that makes the same kernel.

Run with `uv run python benchmarks/click.py`. It exits 1 if a ratio misses its goal.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from browser.lab import Notebook, chromium, jupyter_lab
from browser.user import User
from workloads import TARGET, WORKLOADS, Workload

GOALS = {"click": 0.5, "previewed click": 0.3}
MENU_OPEN_MS = 300
# Lets the work that the last action started end, so that it is not charged to the next.
SETTLE_MS = 800

# From the input event's own time stamp until the frame that first holds `selector` is painted.
START_STOPWATCH = """([eventName, selector]) => {
    window.stopwatch = new Promise((resolve) => {
        let start;
        addEventListener(eventName, (event) => { start = event.timeStamp },
            { capture: true, once: true });
        const old = new Set(document.querySelectorAll(selector));
        const observer = new MutationObserver(() => {
            if ([...document.querySelectorAll(selector)].every((one) => old.has(one))) return;
            observer.disconnect();
            // A message posted during a frame is delivered once that frame is painted.
            requestAnimationFrame(() => {
                const channel = new MessageChannel();
                channel.port1.onmessage = () => resolve(performance.now() - start);
                channel.port2.postMessage(null);
            });
        });
        observer.observe(document.body, { childList: true, subtree: true });
    });
}"""


def time_click(user: User, box: dict[str, float], until: str) -> float:
    """The pointer jumps there and clicks at once, so hovering gives it no head start."""
    user.page.evaluate(START_STOPWATCH, ["pointerdown", until])
    user.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    return float(user.page.evaluate("stopwatch"))


def time_rerun(notebook: Notebook) -> float:
    page = notebook.page
    page.locator(".jp-Cell .jp-InputPrompt").nth(1).click()
    page.wait_for_timeout(SETTLE_MS)
    page.keyboard.down("Control")
    page.evaluate(START_STOPWATCH, ["keydown", ".jp-OutputArea-output.jp-RenderedText pre"])
    page.keyboard.press("Enter")
    page.keyboard.up("Control")
    return float(page.evaluate("stopwatch"))


def one_round(notebook: Notebook, workload: Workload, number: int) -> dict[str, float]:
    # Another name makes it another function, so that no round finds the last one's views cached.
    source = workload.source.replace('name="', f'name="R{number}', 1)
    opened = f"%%tvm_schedule --target {TARGET}\n{source}"
    loops = f"sch.get_loops(sch.get_sblock({workload.stage!r}))"
    rerun = f"""{source}\
loop = next(loop for loop in {loops} if sch.get(loop).loop_var.name == {workload.loop!r})
sch.split(loop, [None, 2])
built = tvm.compile(sch.mod, target={TARGET!r})
print(sch.mod.script())"""
    notebook.run(opened, rerun)
    page, user = notebook.page, User(notebook.page)
    user.wait_for_verdict()
    times = {"cell": time_rerun(notebook)}

    kernel = (
        user.root.get_by_role("tree")
        .get_by_role("group")
        .filter(has=page.get_by_role("treeitem", name=f"stage {workload.stage},"))
    )
    row = kernel.get_by_role("treeitem", name=f"{workload.loop} ").first
    user.root.evaluate("(root) => root.scrollIntoView({ block: 'center' })")
    user.root.get_by_text("Stages", exact=True).click()  # Makes its cell the active one.
    row.scroll_into_view_if_needed()
    page.wait_for_timeout(SETTLE_MS)
    new_row = "[role=treeitem]"
    times["menu"] = time_click(user, row.bounding_box(), "[role=menuitem]")
    opened_at = page.evaluate("performance.now()")
    box = user.choice("Split", "2").bounding_box()
    page.wait_for_timeout(max(MENU_OPEN_MS - (page.evaluate("performance.now()") - opened_at), 0))
    times["click"] = time_click(user, box, new_row)

    user.button("Undo").click()
    user.wait_for_verdict()
    page.wait_for_timeout(SETTLE_MS)
    row.click()
    choice = user.choice("Split", "4")
    choice.hover()
    user.root.locator(".tx-preview").wait_for()
    box = choice.bounding_box()
    page.wait_for_timeout(MENU_OPEN_MS)
    times["previewed click"] = time_click(user, box, new_row)
    user.wait_for_verdict()
    notebook.python("Out[max(Out)].close()")
    return times


def report(name: str, rounds: dict[str, list[float]]) -> bool:
    medians = {what: statistics.median(times) for what, times in rounds.items()}
    print(f"{name}: re-running the cell {medians['cell']:.0f} ms")
    print(f"  opening the menu {medians['menu']:.0f} ms")
    ratios = {what: medians[what] / medians["cell"] for what in GOALS}
    for what, ratio in ratios.items():
        print(f"  {what} {medians[what]:.0f} ms: {ratio:.2f} of the cell (goal {GOALS[what]})")
    return all(ratio <= GOALS[what] for what, ratio in ratios.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        parser.error("Chromium is not on the PATH")
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyter_lab(Path(folder)) as server,
        chromium(executable) as context,
    ):
        notebook = Notebook(context, server, Path(folder, "notebooks", "click.ipynb"))
        notebook.python("%load_ext tvm_explorer")
        one_round(notebook, WORKLOADS[0], 0)  # Starts the workers.
        for number in range(1, rounds + 1):
            for workload in WORKLOADS:
                for what, milliseconds in one_round(notebook, workload, number).items():
                    times[workload.name][what].append(milliseconds)
    met = [report(name, measured) for name, measured in times.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
