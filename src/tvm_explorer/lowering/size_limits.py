"""Schedules that TVM would lower for minutes, or until memory runs out, are refused up front."""

import math
from dataclasses import dataclass
from typing import Any

from tvm import tirx

from tvm_explorer import words
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.tree import LoopNode, StageNode

MAX_UNROLLED_STATEMENTS = 250_000
MAX_NESTED_DIVISIONS = 7


@dataclass(frozen=True)
class Oversize:
    message: str
    stage: StageNode
    loops: list[LoopNode]
    is_symbolic: bool = False


def find_oversize(nest: Nest) -> Oversize | None:
    for stage in nest.stages:
        copied = [
            loop
            for loop in stage.outer_loops
            if loop.kind == "unrolled" or (loop.thread and not loop.is_launch)
        ]
        for loop in copied:
            if loop.thread and loop.extent is None:  # TVM would crash.
                message = (
                    f"Loop {loop} is bound to {loop.thread}, which needs a constant extent, and its"
                    f" extent is {loop.extent_text}."
                )
                return Oversize(message, stage, [loop], is_symbolic=True)
        copies = math.prod(loop.extent or 1 for loop in copied)
        if copies > MAX_UNROLLED_STATEMENTS:
            message = (
                f"Unrolling {words.listed(copied)} makes {copies:,} copies of {stage};"
                f" the limit is {MAX_UNROLLED_STATEMENTS:,}."
            )
            return Oversize(message, stage, copied[::-1])
        for axis in stage.axes:
            if (depth := _nested_divisions(axis.value, {})) > MAX_NESTED_DIVISIONS:
                message = (
                    f"Repeated splits and fuses nest {depth} divisions in index {axis.name} of"
                    f" {stage}, more than the {MAX_NESTED_DIVISIONS} that TVM can simplify in time."
                )
                loops = [loop for loop in stage.outer_loops if ir.identity(loop.var) in axis.uses]
                return Oversize(message, stage, loops)
    return None


def nested_divisions(nest: Nest) -> int:
    axes = (axis for stage in nest.stages for axis in stage.axes)
    return max((_nested_divisions(axis.value, {}) for axis in axes), default=0)


def _nested_divisions(expr: Any, seen: dict[int, int]) -> int:
    """Counts only divisions of sums. The chains that one fuse of many loops makes are harmless."""
    if not hasattr(expr, "b"):
        return 0
    key = ir.identity(expr)
    if key not in seen:
        a = expr.a
        divides = isinstance(expr, tirx.FloorDiv | tirx.FloorMod) and isinstance(a, tirx.Add)
        seen[key] = divides + max(_nested_divisions(a, seen), _nested_divisions(expr.b, seen))
    return seen[key]
