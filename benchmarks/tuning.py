"""Tuned kernels against dlight's default schedules. Exits 1 below twice as fast.

uv run --extra tune python benchmarks/tuning.py [--seconds 180] [--target opencl]
"""

import argparse
import statistics
import sys
from collections.abc import Sequence
from typing import Any

from tvm import te, topi

from tvm_explorer.diagnostics.case import Cases
from tvm_explorer.explorer.model import Explorer
from tvm_explorer.explorer.results import Result
from tvm_explorer.inputs.objects import programs_of
from tvm_explorer.schedule.steps import Steps
from tvm_explorer.targets import parse_target
from tvm_explorer.tuning.adopting import adopt
from tvm_explorer.tuning.automatic import dlight_schedules

AIM = 2.0
ROUNDS = 7


def matmul(n: int) -> list[Any]:
    a, b = te.placeholder((n, n), name="A"), te.placeholder((n, n), name="B")
    k = te.reduce_axis((0, n), "k")
    return [a, b, te.compute((n, n), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="C")]


def conv2d(batch: int) -> list[Any]:
    x, w = te.placeholder((batch, 64, 56, 56), name="X"), te.placeholder((64, 64, 3, 3), name="W")
    return [x, w, topi.nn.conv2d(x, w, 1, 1, 1)]


def softmax(n: int) -> list[Any]:
    x = te.placeholder((n, n), name="X")
    return [x, topi.nn.softmax(x)]


def row_sums(n: int) -> list[Any]:
    x = te.placeholder((n, n), name="X")
    return [x, topi.sum(x, axis=1)]


def tuned_and_dlight(tensors: list[Any], target: str, seconds: float) -> tuple[Explorer, Steps]:
    """An explorer at its tuned schedule, and the steps of dlight's."""
    (program,) = programs_of(tensors, None)
    case = Cases(program).get((), parse_target(target))
    default = adopt(case, next(dlight_schedules(case)))
    assert default is not None
    explorer = Explorer(program, target)
    print(explorer.tune(seconds), file=sys.stderr, flush=True)
    return explorer, default


def timed(explorer: Explorer, steps: Steps) -> Result:
    explorer.go_to(steps, explorer.target)
    result = explorer.benchmark()
    if result is None or not result.correct:
        raise SystemExit(str(result))
    return result


def compare(explorer: Explorer, schedules: Sequence[Steps]) -> list[list[float]]:
    """Each one's times. They take turns, so that other work on the machine slows all alike."""
    rounds = [[timed(explorer, steps).median_s for steps in schedules] for _ in range(ROUNDS)]
    return [list(times) for times in zip(*rounds, strict=True)]


def ratio(slower: Sequence[float], faster: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(slower, faster, strict=True))


def report(name: str, default: Sequence[float], tuned: Sequence[float]) -> float:
    times = (f"{statistics.median(it) * 1e3:9.3f} ms" for it in (default, tuned))
    gain = ratio(default, tuned)
    print("{:24} dlight {}   tuned {}".format(name, *times), f"{gain:6.2f}×", flush=True)
    return gain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180, help="for each kernel")
    parser.add_argument("--target", default="opencl")
    options = parser.parse_args()
    workloads = {
        "matmul 512³": matmul(512),
        "conv2d 64×56×56, 3×3": conv2d(1),
        "softmax 1024²": softmax(1024),
        "row sums 2048²": row_sums(2048),
    }
    gains = []
    for name, tensors in workloads.items():
        explorer, default = tuned_and_dlight(tensors, options.target, options.seconds)
        gains.append(report(name, *compare(explorer, [default, explorer.steps])))
        explorer.close()
    mean = statistics.geometric_mean(gains)
    print(f"Geometric mean {mean:.2f}× (aim {AIM:g}×) on {explorer.results.device.iloc[-1]}")
    return int(mean < AIM)


if __name__ == "__main__":
    sys.exit(main())
