"""One way of timing for every device."""

import math
import statistics
import time

from tvm_explorer.runners.adapter import Program

_WARM_UP_S = 0.05
_REPEAT_S = 0.02
_BUDGET_S = 0.3
_LEAST_REPEATS = 3
_MOST_REPEATS = 15


def time_program(program: Program) -> tuple[float, float]:
    """The median and the interquartile range, in seconds, of a program that has run once."""
    run_s = _warm_up(program)
    number = math.ceil(_REPEAT_S / run_s)
    repeats = max(_LEAST_REPEATS, min(_MOST_REPEATS, int(_BUDGET_S / (number * run_s))))
    low, median, high = statistics.quantiles(program.time(number, repeats), method="inclusive")
    return median, high - low


def _warm_up(program: Program) -> float:
    """Run until the clocks have risen. Returns the cost of a run to the host, launches included."""
    number = 1
    while True:
        started = time.perf_counter()
        program.time(number, 1)
        elapsed = time.perf_counter() - started
        if elapsed >= _WARM_UP_S or number > 1 << 20:
            return elapsed / number
        number *= 4
