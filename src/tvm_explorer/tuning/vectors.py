"""A MetaSchedule rule that gives threads vectors in the stages that are not tiled.

TVM's own GPU rules give each thread one element, which leaves most of a SIMD unit idle.
"""

import contextlib
from typing import Any

from tvm import s_tir
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms

from tvm_explorer.schedule.nest import Nest


@derived_object
class VectorsForThreads(ms.schedule_rule.PyScheduleRule):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self._lanes = lanes

    def apply(self, sch: s_tir.Schedule, block: Any) -> list[s_tir.Schedule]:
        stages = Nest(sch.mod["main"]).stages
        stage = next((it for it in stages if it.block.same_as(sch.get(block))), None)
        if stage is None or stage.stages_below or not stage.outer_loops:
            return [sch]
        loops = stage.outer_loops
        if any(loop.kind != "serial" or len(loop.stages_below) > 1 for loop in loops):
            return [sch]
        spatial = sum(loop.role == "spatial" for loop in loops)
        ways = [self._along_results] * (spatial > 0) + [self._along_the_sum] * stage.reduces
        made = []
        for way in ways:
            copy = sch.copy()
            with contextlib.suppress(s_tir.ScheduleError):
                way(copy, block, spatial)
                made.append(copy)
        return made or [sch]

    def _along_results(self, sch: s_tir.Schedule, block: Any, spatial: int) -> None:
        loops = sch.get_loops(block)
        *rows, last = loops[:spatial]
        tiles = sch.sample_perfect_tile(last, 4, self._lanes)
        outer, thread, serial, lane = sch.split(last, tiles)
        if sums := loops[spatial:]:
            sch.reorder(*sums, lane)
        sch.vectorize(lane)
        _bind(
            sch, block, sch.fuse(*rows, outer) if rows else outer, thread, serial if sums else None
        )

    def _along_the_sum(self, sch: s_tir.Schedule, block: Any, spatial: int) -> None:
        """Each lane keeps a partial sum, and a second kernel adds those up."""
        last = sch.get_loops(block)[-1]
        _, lane = sch.split(last, sch.sample_perfect_tile(last, 2, self._lanes))
        partial = sch.rfactor(lane, -1)
        loops = sch.get_loops(partial)
        sch.vectorize(loops[-1])
        rows = sch.fuse(*loops[:spatial]) if spatial else sch.add_unit_loop(loops[0])
        outer, thread = sch.split(rows, sch.sample_perfect_tile(rows, 2))
        _bind(sch, partial, outer, thread, thread)

    def clone(self) -> "VectorsForThreads":
        return VectorsForThreads(self._lanes)

    def _initialize_with_tune_context(self, context: Any) -> None:
        pass


def _bind(sch: s_tir.Schedule, block: Any, outer: Any, thread: Any, sums_at: Any) -> None:
    sch.bind(outer, "blockIdx.x")
    sch.bind(thread, "threadIdx.x")
    if sums_at is not None:
        sch.reverse_compute_at(sch.cache_write(block, 0, "local"), sums_at, True)
