"""Simple schedules, for functions that dlight has no right schedule for."""

import contextlib
import math

from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.primitives.recipes import DEFAULT_THREADS, free_spatial_loops
from tvm_explorer.schedule.steps import Steps
from tvm_explorer.schedule.tree import LoopNode, StageNode

_CPU_LANES = (32, 16, 8, 4)
_CPU_ROWS = (4, 2)
_WORTH_A_THREAD_POOL = 1 << 14


def plain_steps(draft: Draft) -> Steps:
    """Each stage on its own: a thread for each element, or on a CPU cores and vectors."""
    for stage in [stage.ref for stage in draft.nest.stages if stage.scope_stage is None]:
        node = draft.nest.stage(stage)
        if all(loop.kind == "serial" for loop in node.outer_loops):
            before = draft.steps
            try:
                (_on_grid if draft.target.is_gpu else _on_cores)(draft, node)
            except StepRefused:
                draft.reset(before)
    return draft.steps


def serial_steps(draft: Draft) -> Steps:
    """What is not a kernel yet runs on one thread, which is slow and cannot race."""
    for root in list(draft.nest.roots) if draft.target.is_gpu else ():
        if any(getattr(node, "is_launch", False) for node in (root, *root.below())):
            continue
        with contextlib.suppress(StepRefused):
            draft.do("bind", *draft.do("add_unit_loop", root.ref), "blockIdx.x")
    return draft.steps


def _spatial_first(draft: Draft, stage: StageNode) -> list[LoopNode]:
    """Move the stage's spatial loops outside its reduction loops, and return them."""
    loops = sorted(stage.own_loops, key=lambda loop: loop.role != "spatial")
    if loops != stage.own_loops:
        draft.do("reorder", *loops)
    loops = draft.nest.stage(stage.ref).outer_loops
    return free_spatial_loops(loops[0]) if loops else []


def _on_grid(draft: Draft, stage: StageNode) -> None:
    if spatial := _spatial_first(draft, stage):
        threads = min(DEFAULT_THREADS, draft.target.limits.threads_per_block)
        draft.do("bind_to_grid", spatial[0], threads)
    else:
        root = next(iter(draft.nest.stage(stage.ref).outer_loops), stage)
        draft.do("bind", *draft.do("add_unit_loop", root.ref), "blockIdx.x")


def _on_cores(draft: Draft, stage: StageNode) -> None:
    spatial = _spatial_first(draft, stage)
    if not spatial:
        return
    stage = draft.nest.stage(stage.ref)
    work = math.prod(loop.extent or _WORTH_A_THREAD_POOL for loop in stage.outer_loops)
    outer = [loop.ref for loop in spatial]
    sums = [loop.ref for loop in stage.outer_loops[len(spatial) :]]
    if len(spatial[0].stages_below) == 1 and (lanes := _divisor(spatial[-1], _CPU_LANES)):
        outer[-1], vector = draft.do("split", outer[-1], lanes)
        tile = [vector]
        # Several rows at once reuse each vector that the sum loads.
        if sums and len(spatial) > 1 and (rows := _divisor(spatial[-2], _CPU_ROWS)):
            outer[-2], row = draft.do("split", outer[-2], rows)
            tile.insert(0, row)
        if sums:
            draft.do("reorder", *outer, *sums, *tile)
        for row in tile[:-1]:
            draft.do("unroll", row)
        draft.do("vectorize", vector)
    if work >= _WORTH_A_THREAD_POOL:
        draft.do("parallel", draft.do("fuse", *outer)[0] if len(outer) > 1 else outer[0])
    if sums and len(spatial[0].stages_below) == 1 and stage.block.init is not None:
        draft.do("decompose_reduction", stage.ref, sums[0])


def _divisor(loop: LoopNode, choices: tuple[int, ...]) -> int | None:
    return next((size for size in choices if loop.extent and loop.extent % size == 0), None)
