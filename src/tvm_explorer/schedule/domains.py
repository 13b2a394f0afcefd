"""The part of each axis that an attached stage covers in one turn of the loop that it is in."""

from functools import lru_cache
from typing import Any

import tvm

from tvm_explorer.schedule import ir
from tvm_explorer.schedule.tree import Axis, LoopNode, StageNode


def axis_domain(stage: StageNode, axis: Axis) -> str:
    return _domain(axis, tuple(loop.stmt for loop in stage.own_loops))


@lru_cache(maxsize=1024)
def _domain(axis: Axis, loops: tuple[Any, ...]) -> str:
    analyzer = tvm.sym.Analyzer()
    ranges = {n.loop_var: tvm.sym.IntervalSet(n.min, n.min + n.extent - 1) for n in loops}
    covered = analyzer.int_set(axis.value, ranges)
    start, end = analyzer.simplify(covered.min_value), analyzer.simplify(covered.max_value + 1)
    return f"[{ir.text(start)}, {ir.text(end)})"


def loop_domain(loop: LoopNode) -> str | None:
    """For a loop of an attached stage that runs over one axis by itself."""
    stage = loop.owner
    if stage is None or loop not in stage.own_loops or stage.attached_at is None:
        return None
    own = {ir.identity(other.var) for other in stage.own_loops}
    axes = [axis for axis in stage.axes if ir.identity(loop.var) in axis.uses]
    alone = len(axes) == 1 and len(axes[0].uses & own) == 1
    return axis_domain(stage, axes[0]) if alone else None
