"""On an NVIDIA GPU: tuned kernels against dlight's, and the matmul against cuBLAS.

    uv run --extra cuda --extra tune --with "cupy-cuda13x[ctk]" python benchmarks/gpu.py

Exits 1 below the aims, and 2 where there is no such GPU.
"""

import argparse
import statistics
import sys

from tuning import (
    ROUNDS,
    compare,
    conv2d,
    matmul,
    ratio,
    report,
    row_sums,
    softmax,
    timed,
    tuned_and_dlight,
)

from tvm_explorer.explorer import backend
from tvm_explorer.explorer.model import Explorer

AIM_AGAINST_DLIGHT = 1.5
AIM_AGAINST_CUBLAS = 0.9
SIZE = 4096
RUNS = 10


def against_cublas(explorer: Explorer) -> float:
    """Both in float32 without tensor cores, which is CuPy's default, and both by CUDA events."""
    import cupy
    import numpy as np

    values = np.random.default_rng(0).standard_normal((2, SIZE, SIZE), np.float32)
    a, b = cupy.asarray(values[0]), cupy.asarray(values[1])
    c = cupy.dot(a, b)

    def cublas_seconds() -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        for run in range(2 * RUNS):
            if run == RUNS:  # Those before warm it up.
                start.record()
            cupy.dot(a, b, out=c)
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3 / RUNS

    rounds = [(cublas_seconds(), timed(explorer, explorer.steps).median_s) for _ in range(ROUNDS)]
    theirs, ours = zip(*rounds, strict=True)
    print(f"cuBLAS takes {statistics.median(theirs) * 1e3:.3f} ms")
    return ratio(theirs, ours)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="for each kernel")
    options = parser.parse_args()
    (cuda,) = (found for found in backend.survey() if found.target == "cuda")
    if cuda.device is None:
        print(cuda.remedy, file=sys.stderr)
        return 2
    import cupy  # noqa: F401  (missing, it should fail now and not after the tuning)

    workloads = {
        "conv2d 32×64×56×56, 3×3": conv2d(32),
        f"softmax {SIZE}²": softmax(SIZE),
        f"row sums {SIZE}²": row_sums(SIZE),
        f"matmul {SIZE}³": matmul(SIZE),
    }
    gains = []
    for name, tensors in workloads.items():
        explorer, default = tuned_and_dlight(tensors, "cuda", options.seconds)
        gains.append(report(name, *compare(explorer, [default, explorer.steps])))
    mean, share = statistics.geometric_mean(gains), against_cublas(explorer)
    print(f"On {cuda.device}:")
    print(f"  {mean:.2f} times as fast as dlight, as a geometric mean (aim {AIM_AGAINST_DLIGHT})")
    print(f"  {share:.2f} of cuBLAS's speed on the matmul (aim {AIM_AGAINST_CUBLAS})")
    return int(mean < AIM_AGAINST_DLIGHT or share < AIM_AGAINST_CUBLAS)


if __name__ == "__main__":
    sys.exit(main())
