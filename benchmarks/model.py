"""Schedules a whole model, then times checking it against compiling it, turn by turn.

python benchmarks/model.py [FILE] [--target T] [--rounds N]
"""

import argparse
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tvm

import tvm_explorer
from tvm_explorer.targets import parse_target

RESNET = Path(__file__).parents[1] / "tests/cases/resnet50.py"


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=str(RESNET), help="defines `mod` and `target`")
    parser.add_argument("--target")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    defined = runpy.run_path(options.file)
    table = tvm_explorer.explore(defined["mod"], options.target or defined["target"]).table
    found, seconds = timed(lambda: table.diagnostics)
    marked = {diagnostic.function for diagnostic in found}
    print(f"{len(marked)} of {table.title} marked in {seconds:.1f} s, for {table.target}")
    module, seconds = timed(table.schedule_all)
    print(f"Scheduled in {seconds:.1f} s")
    target, ratios = parse_target(table.target).tvm, []
    for _ in range(options.rounds):
        _, compiling = timed(lambda: tvm.compile(module, target=target))
        found, checking = timed(lambda: tvm_explorer.check(module, target))
        ratios.append(checking / compiling)
        print(f"compile {compiling:.2f} s, check {checking:.2f} s, {len(found)} diagnostics")
    print(f"Checking takes {statistics.median(ratios):.2f} times as long as compiling (median)")


if __name__ == "__main__":
    main()
