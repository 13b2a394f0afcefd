"""Remedies that several rules offer."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Remedy
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.edits import follow_rename
from tvm_explorer.schedule.labels import label_for
from tvm_explorer.schedule.primitives.arguments import BLOCK_AXES, THREAD_AXES, VIRTUAL_AXES
from tvm_explorer.schedule.primitives.loops import reordered
from tvm_explorer.schedule.primitives.recipes import block_shape
from tvm_explorer.schedule.steps import Loop, Step, Steps
from tvm_explorer.schedule.tree import LoopNode, StageNode

Factors = tuple[int | None, ...]
MARKINGS = ("bind", "vectorize", "unroll", "parallel")
ATTACHINGS = ("compute_at", "reverse_compute_at")


def one_step(label: str, primitive: str, *args: Any) -> Remedy:
    return Remedy(label, lambda draft: draft.do(primitive, *args), only_adds=True)


def removal(case: Case, index: int) -> Remedy:
    label = f"Remove “{case.steps[index].label}”"
    return Remedy(label, lambda draft: draft.reset(without(draft.steps, index)))


def without(steps: Steps, index: int) -> Steps:
    """decompose_reduction renames its stage, so later steps get the old name back."""
    step, later = steps[index], steps[index + 1 :]
    if step.primitive == "decompose_reduction":
        name = step.get("block").name
        later = tuple(follow_rename(other, f"{name}_update", name) for other in later)
    return (*steps[:index], *later)


def changing(label: str, index: int, **changes: Any) -> Remedy:
    return Remedy(label, lambda draft: draft.change(index, **changes))


def replacing(label: str, index: int, take: Callable[[Draft], Any]) -> Remedy:
    """Take other steps in a step's place. `take` may return what became of a loop."""

    def rewrite(draft: Draft) -> None:
        _, *later = draft.rewind(index)
        became = take(draft)
        for step in later:
            step = _substituted(draft, step, became) if isinstance(became, dict) else step
            draft.reset((*draft.steps, step))

    return Remedy(label, rewrite)


def instead(label: str, index: int, primitive: str, *args: Any) -> Remedy:
    return replacing(label, index, lambda draft: draft.do(primitive, *args))


def _substituted(draft: Draft, step: Step, became: Mapping[Loop, Sequence[Loop]]) -> Step:
    def follow(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(part for item in value for part in became.get(item, [item]))
        return became.get(value, [value])[-1]

    values = {name: follow(value) for name, value in step.arguments}
    label = label_for(draft.nest, step.primitive, values) if set(step.names()) & {*became} else None
    return replace(step, arguments=tuple(values.items()), label=label or step.label)


def unmarking(case: Case, loop: LoopNode) -> Iterator[Remedy]:
    """Make a bound, vectorized, unrolled or parallel loop serial again."""
    steps = [m.index for m in case.moves_on(loop.ref, *MARKINGS)]
    if steps:
        yield Remedy(f"Leave {loop} serial", lambda draft: draft.remove(steps))


def narrowing(
    case: Case, loop: LoopNode, factor: int, outer_axis: str | None = None
) -> Iterator[Remedy]:
    """Split a marked loop, so that only an inner part of it has the marking."""
    index = case.step_on(loop.ref, *MARKINGS)
    if index is None:
        return
    marking = case.steps[index]

    def take(draft: Draft) -> dict[Loop, list[Loop]]:
        outer, inner = draft.do("split", loop.ref, factor)
        if outer_axis:
            draft.do("bind", outer, outer_axis)
        draft.do(marking.primitive, **{**dict(marking.arguments), "loop": inner})
        return {loop.ref: [outer, inner]}

    outside = f", bind the outer loop to {outer_axis} and" if outer_axis else ""
    label = f"Split {loop} by {factor}{outside or ' and'} {marking.primitive} the inner loop"
    yield replacing(label, index, take)


def rebinding(case: Case, loop: LoopNode, axis: str) -> Iterator[Remedy]:
    index = case.step_on(loop.ref, "bind")
    label = f"Bind {loop} to {axis}"
    if index is None:
        yield one_step(label, "bind", loop.ref, axis)
    else:
        yield changing(label, index, thread_axis=axis)


def free_axes(loop: LoopNode, like: str) -> list[str]:
    """The axes of the same family as `like` that the loop's nest does not use."""
    family = next(f for f in (BLOCK_AXES, THREAD_AXES, VIRTUAL_AXES) if f[0][:5] == like[:5])
    root = loop.root
    used = {node.thread for node in (root, *root.below()) if isinstance(node, LoopNode)}
    return [axis for axis in family if axis not in used]


def moving(loop: LoopNode, place: LoopNode) -> Remedy:
    side = "outside" if place in loop.outer_loops else "inside"
    order = [node.ref for node in reordered(loop, place)]
    return one_step(f"Move {loop} {side} {place}", "reorder", *order)


def rescoping(case: Case, stage: StageNode, scope: str, buffer: int = 0) -> Remedy:
    label = f"Make {stage.writes[buffer].name} {scope}"
    index = case.step_on(stage.ref, "set_scope")
    if index is not None and case.steps[index].get("buffer_index") == buffer:
        return changing(label, index, storage_scope=scope)
    return one_step(label, "set_scope", stage.ref, buffer, scope)


def reattaching(case: Case, stage: StageNode, loop: LoopNode) -> Iterator[Remedy]:
    """Compute a stage at another loop, changing the step that attached it where there is one."""
    label = f"Compute {stage} at {loop}"
    moves = [m for m in case.moves_on(stage.ref, *ATTACHINGS) if m.step.get("block") == stage.ref]
    if moves and loop.ref in moves[-1].before.nest:
        yield changing(label, moves[-1].index, loop=loop.ref)
        return
    feeds = any(loop in other.outer_loops for other in case.nest.consumers(stage))
    primitive = "compute_at" if feeds else "reverse_compute_at"
    yield Remedy(label, lambda draft: attach(draft, stage, loop.ref, primitive), only_adds=True)


def attach(draft: Draft, stage: StageNode, loop: Loop, primitive: str) -> None:
    """A shared tile is then filled by all the threads of its block."""
    draft.do(primitive, stage.ref, loop)
    if stage.scope.startswith("shared") and block_shape(draft.nest.stage(stage.ref)):
        draft.do("spread", stage.ref)


def resizing(case: Case, loop: LoopNode, extent: int) -> Iterator[Remedy]:
    """Change the factor of the split that made a loop."""
    for move in case.replay.moves:
        if move.step.primitive == "split" and loop.ref in (made := move.after.made()):
            factors, place = move.step.get("factors"), made.index(loop.ref)
            if None in factors and factors[place] is not None:
                label = f"Split {move.step.get('loop')} by {extent}"
                yield Remedy(label, partial(_set_factor, move.index, place, extent))


def _set_factor(index: int, place: int, extent: int, draft: Draft) -> None:
    factors = list(draft.steps[index].get("factors"))
    factors[place] = extent
    draft.change(index, factors=factors)


def together(label: str, parts: Sequence[Remedy]) -> Remedy:
    """For parts that change steps without adding or removing any."""
    return Remedy(label, lambda draft: [part.take(draft) for part in parts])


def as_blocks(case: Case, loop: LoopNode) -> Iterator[Remedy]:
    """Bind a marked loop outside a kernel to blocks instead."""
    index, axes = case.step_on(loop.ref, *MARKINGS), free_axes(loop, "blockIdx")
    if index is not None and axes:
        yield instead(f"Bind {loop} to {axes[0]} instead", index, "bind", loop.ref, axes[0])


def even_splits(case: Case, loops: Sequence[LoopNode]) -> Iterator[Remedy]:
    """For each split behind these loops that leaves a tail, the nearest factors that leave none."""
    owners = {loop.ref.stage for loop in loops}
    for move in reversed(case.replay.moves):
        if move.step.primitive != "split" or move.step.get("loop").stage not in owners:
            continue
        loop, factors = move.before.nest.loop(move.step.get("loop")), move.step.get("factors")
        if loop.extent is None or None not in factors:
            continue
        for even in dict.fromkeys(_evened(loop.extent, factors, p) for p in (True, False)):
            if even != factors and any(factor and factor > 1 for factor in even):
                shown = "×".join(str(factor) for factor in even if factor)
                label = f"Split {loop} by {shown}, which divides {loop.extent}"
                yield changing(label, move.index, factors=even)


def _evened(extent: int, factors: Factors, powers_of_two: bool) -> Factors:
    if extent % math.prod(filter(None, factors)) == 0:
        return factors
    even: Factors = ()
    for factor in reversed(factors):
        divisor = factor and _nearest_divisor(extent, factor, powers_of_two)
        even, extent = (divisor, *even), extent // (divisor or 1)
    return even


def _nearest_divisor(extent: int, wanted: int, powers_of_two: bool) -> int:
    near = range(2, min(extent, 4 * wanted + 16) + 1) if wanted > 1 else ()
    divisors = [d for d in near if extent % d == 0 and (d.bit_count() == 1 or not powers_of_two)]
    return min(divisors, key=lambda d: max(d / wanted, wanted / d), default=1)
