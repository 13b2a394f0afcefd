"""Sweep: measure every combination of the values that the user gives for some factors."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer.backend import CHECKS, Worker
from tvm_explorer.explorer.bench import Bench
from tvm_explorer.explorer.document import Document
from tvm_explorer.explorer.results import Result
from tvm_explorer.runners.results import Measurement, NoDevice
from tvm_explorer.tuning.candidates import Point

MOST_POINTS = 1024
_POINT_S = 300.0
_RANGE = re.compile(r"(\d{1,10})\.\.(\d{1,10})(?:\+(\d{1,10}))?")
Ranges = dict[str, list[int]]


def read_ranges(ranges: Mapping[str, Any]) -> Ranges:
    """Values are numbers, or text: "4, 8, 12", "4..64" for doublings, "4..64+4" for steps of 4."""
    read = {name: _values(name, values) for name, values in ranges.items()}
    if not read:
        raise ExplorerError("Give the values of at least one factor, such as i_1=[8, 16, 32].")
    if (count := math.prod(map(len, read.values()))) > MOST_POINTS:
        raise ExplorerError(
            f"That is {count:,} combinations; a sweep takes {MOST_POINTS:,} at most."
        )
    return read


def _values(name: str, given: Any) -> list[int]:
    if isinstance(given, str):
        items = re.split(r"[\s,]+", re.sub(r"\s*(\.\.|\+)\s*", r"\1", given).strip(", "))
        given = (value for item in items for value in _spelled(item))
    values: dict[int, None] = {}
    for value in given if isinstance(given, Iterable) else [given]:
        if not isinstance(value, Integral) or int(value) < 1:
            raise ExplorerError(
                f"{name} needs values such as 4, 8, 16 or 4..64, not {value!r:.40}."
            )
        values[int(value)] = None
        if len(values) > MOST_POINTS:
            raise ExplorerError(f"{name} has more than {MOST_POINTS:,} values.")
    if not values:
        raise ExplorerError(f"The range of {name} is empty.")
    return list(values)


def _spelled(item: str) -> Iterable[int | str]:
    if not (match := _RANGE.fullmatch(item)):
        return [int(item) if item.isdecimal() else item]
    first, last = int(match[1]), int(match[2])
    if match[3]:
        return range(first, last + 1, int(match[3])) if int(match[3]) else [item]
    return [first << n for n in range(last.bit_length()) if first << n <= last]


def sweep(bench: Bench, document: Document, ranges: Ranges) -> Iterator[Result]:
    """A combination that the checker refuses, or that crashes, is a result without a time."""
    points: list[Point] = bench.ask(document, "sweep_points", ranges, worker=CHECKS)

    def measure(point: Point, worker: Worker) -> Result:
        variant = document.with_steps(point.steps)
        measured = Measurement("", False, note=point.refusal)
        try:
            measured = (
                measured if point.refusal else bench.trial(variant, worker, math.inf, _POINT_S)
            )
        except NoDevice as missing:  # This one asks more than the device has.
            measured = replace(measured, note=str(missing))
        label = ", ".join(f"{name}={value}" for name, value in point.factors.items())
        return replace(Result.of(label, variant, measured, bench.given), factors=point.factors)

    with bench.devices(document) as devices:
        bench.report(f"Sweeping: 0 of {len(points)}")
        for done, result in enumerate(devices.map(measure, points), 1):
            yield result
            bench.report(f"Sweeping: {done} of {len(points)}")
