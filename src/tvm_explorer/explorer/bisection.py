"""Finds the step after which a schedule's values go wrong, by running fewer of its steps."""

from collections.abc import Callable
from typing import Literal

Verdict = Literal["right", "wrong", "unknown"]


def culprits(count: int, run_first: Callable[[int], Verdict]) -> range:
    """The indices of the steps to blame, given that all `count` together are wrong.

    There are several where the schedules between them cannot run, and none if no schedule is right.
    """
    right, wrong, stride = -1, count, 1
    unknown: set[int] = set()
    while untried := [n for n in range(right + 1, wrong) if n not in unknown]:
        # Back from the end in growing strides: a half-made schedule can be wrong for a few steps.
        tried = untried[max(len(untried) - stride, 0) if right < 0 else len(untried) // 2]
        match run_first(tried):
            case "right":
                right = tried
            case "wrong":
                wrong, stride = tried, stride * 2
            case "unknown":
                unknown.add(tried)
    return range(right, wrong) if right >= 0 else range(0)
