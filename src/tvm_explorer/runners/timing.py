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


def time_program(program: Program, patience_s: float = math.inf) -> tuple[float, float | None]:
    """The median and the interquartile range, in seconds, of a program that has run once.

    One that takes longer than `patience_s` is timed only roughly, and has no range.
    """
    if patience_s < math.inf:
        (rough_s,) = program.time(1, 1)
        # A short run may only have been interrupted.
        rough_s = min(program.time(1, 3)) if patience_s < rough_s < _REPEAT_S else rough_s
        if rough_s > patience_s:
            return rough_s, None
    run_s = _warm_up(program)
    number = math.ceil(_REPEAT_S / run_s)
    repeats = max(_LEAST_REPEATS, min(_MOST_REPEATS, int(_BUDGET_S / (number * run_s))))
    low, median, high = statistics.quantiles(program.time(number, repeats), method="inclusive")
    return median, high - low


def _warm_up(program: Program) -> float:
    """Run until the clocks have risen. Returns the cost of a run to the host, launches included."""
    number = 1
    started = time.perf_counter()
    program.time(1, 0)
    round_trip = time.perf_counter() - started  # To a board or a browser, it can be long.
    while True:
        started = time.perf_counter()
        program.time(number, 1)
        elapsed = time.perf_counter() - started - round_trip
        if elapsed >= _WARM_UP_S or number > 1 << 20:
            return elapsed / number
        number *= 4
