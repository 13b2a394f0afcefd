"""The explorer's CPU times against TVM's `time_evaluator`. Exits 1 if they differ by over 10%.

uv run python benchmarks/cpu_timing.py
"""

import statistics
import sys

import numpy as np
import tvm
from tuning import conv2d, matmul, ratio, row_sums, softmax, timed

from tvm_explorer.explorer.model import Explorer
from tvm_explorer.inputs.objects import programs_of
from tvm_explorer.targets import parse_target

TARGET = "llvm -mcpu=native"
MOST_DIFFERENCE = 0.10
ROUNDS = 31


def main() -> int:
    workloads = {
        "matmul 32³": matmul(32),
        "matmul 256³": matmul(256),
        "conv2d 64×56×56, 3×3": conv2d(1),
        "softmax 512²": softmax(512),
        "row sums 1024²": row_sums(1024),
    }
    ratios = []
    for name, tensors in workloads.items():
        explorer = Explorer(programs_of(tensors, None)[0], TARGET)
        explorer.auto_schedule()
        # As a user of TVM would time the exported schedule.
        module = tvm.compile(explorer.mod, parse_target(TARGET).tvm).mod
        timer = module.time_evaluator("main", tvm.cpu(), repeat=15, min_repeat_ms=20)
        random = np.random.default_rng(0)
        shapes = (tuple(map(int, tensor.shape)) for tensor in tensors)
        arguments = [tvm.runtime.tensor(random.random(shape, np.float32)) for shape in shapes]
        rounds = [
            (timed(explorer, explorer.steps).median_s, timer(*arguments).median)
            for _ in range(ROUNDS)
        ]
        ours, theirs = zip(*rounds, strict=True)
        ratios.append(ratio(ours, theirs))
        times = (f"{statistics.median(it) * 1e6:10.2f} µs" for it in (ours, theirs))
        print("{:24} ours {}   TVM's {}".format(name, *times), f"{ratios[-1]:6.3f}", flush=True)
        explorer.close()
    worst = max(abs(it - 1) for it in ratios)
    print(f"At most {worst:.1%} apart (aim {MOST_DIFFERENCE:.0%}) on {explorer.results.device[0]}")
    return int(worst > MOST_DIFFERENCE)


if __name__ == "__main__":
    sys.exit(main())
