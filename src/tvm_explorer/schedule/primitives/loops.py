"""Primitives that reshape loops or say how they run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tvm_explorer.schedule.primitives import arguments
from tvm_explorer.schedule.primitives.arguments import BLOCK_AXES, THREAD_AXES, VIRTUAL_AXES
from tvm_explorer.schedule.primitives.declaration import Offer, Parameter, Primitive, itself

if TYPE_CHECKING:
    from tvm_explorer.schedule.draft import Draft
    from tvm_explorer.schedule.tree import LoopNode, StageNode

LOOP = Parameter("loop", arguments.loop)
_FACTORS = Parameter("factors", arguments.factors)
_MOST_FACTORS = 8


def inner_loop(loop: LoopNode) -> LoopNode | None:
    """The next loop of the same stage."""
    chain = loop.owner.scope_loops if loop.owner else [loop]
    return next(iter(chain[chain.index(loop) + 1 :]), None)


def suggested_factors(extent: int | None) -> list[int]:
    """Divisors, powers of two first. Where there are few, powers of two that leave a tail."""
    powers = [2**n for n in range(1, 9) if extent is None or 2**n < extent]
    if extent is None:
        return powers
    divisors = [d for d in range(2, min(extent, 1025)) if extent % d == 0]
    best = sorted(divisors, key=lambda d: (d not in powers, d))[:_MOST_FACTORS]
    return sorted(best if len(best) >= 3 else {*best, *powers[:6]})


def reordered(loop: LoopNode, place: LoopNode) -> list[LoopNode]:
    """The arguments of a reorder that puts `loop` where `place` is."""
    if place in loop.outer_loops:
        return [loop, *loop.outer_loops[loop.outer_loops.index(place) :]]
    return [*place.outer_loops[place.outer_loops.index(loop) + 1 :], place, loop]


def _splits(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
    for factor in suggested_factors(loop.extent):
        tail = " (tail)" if loop.extent and loop.extent % factor else ""
        yield f"{factor}{tail}", (loop, factor)


def _fuses(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
    for outer in loop.scope_loops[-1:]:
        yield f"with {outer} (outside)", (outer, loop)
    if inner := inner_loop(loop):
        yield f"with {inner} (inside)", (loop, inner)


def _moves(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
    for other in loop.owner.scope_loops if loop.owner else []:
        if other is not loop:
            side = "above" if other in loop.outer_loops else "below"
            yield f"{side} {other}", tuple(reordered(loop, other))


def _bindings(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
    axes = (*BLOCK_AXES, *THREAD_AXES, *VIRTUAL_AXES) if draft.target.is_gpu else VIRTUAL_AXES
    return ((axis, (loop, axis)) for axis in axes if axis != loop.thread)


def _merges(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
    siblings = loop.parent.children if loop.parent else draft.nest.roots
    for following in siblings[siblings.index(loop) + 1 :][:1]:
        if getattr(following, "extent_text", None) == loop.extent_text:
            yield f"with the next loop, {following}", (loop, following)


def _unit_loops(draft: Draft, stage: StageNode) -> Iterator[Offer]:
    if all(loop.role != "spatial" for loop in stage.scope_loops):
        yield "Add a loop of one turn", (next(iter(stage.scope_loops), stage),)


_ALL_AXES = (*BLOCK_AXES, *THREAD_AXES, *VIRTUAL_AXES, "vthread")

PRIMITIVES = (
    Primitive(
        "split",
        "Split",
        "Make one loop into nested ones. A factor is an inner loop's extent.",
        (LOOP, _FACTORS),
        "split {loop} {factors}",
        on_loop=_splits,
        typed="16 or 4, 8",
        editable="factors",
    ),
    Primitive(
        "fuse",
        "Fuse",
        "Make directly nested loops into one.",
        (Parameter("loops", arguments.loops, many=True),),
        "fuse {loops}",
        on_loop=_fuses,
    ),
    Primitive(
        "reorder",
        "Reorder",
        "Put nested loops in the given order, outermost first.",
        (Parameter("ordered_loops", arguments.loops, many=True),),
        "reorder {ordered_loops}",
        on_loop=_moves,
    ),
    Primitive(
        "bind",
        "Bind",
        "Run a loop's iterations on blocks, threads or virtual threads.",
        (LOOP, Parameter("thread_axis", arguments.one_of("thread axis", _ALL_AXES))),
        "bind {loop} to {thread_axis}",
        on_loop=_bindings,
        editable="thread_axis",
    ),
    Primitive(
        "vectorize",
        "Vectorize",
        "Run a loop's iterations as the lanes of vector instructions.",
        (LOOP,),
        "vectorize {loop}",
        on_loop=itself("Vectorize"),
    ),
    Primitive(
        "unroll",
        "Unroll",
        "Write a loop's body out once for each iteration.",
        (LOOP,),
        "unroll {loop}",
        on_loop=itself("Unroll"),
    ),
    Primitive(
        "parallel",
        "Parallel",
        "Share a loop's iterations among the CPU's cores.",
        (LOOP,),
        "parallel {loop}",
        on_loop=lambda draft, loop: [] if draft.target.is_gpu else [("Parallel", (loop,))],
    ),
    Primitive(
        "merge",
        "Merge",
        "Make neighbouring loops of equal extent share one loop.",
        (Parameter("loops", arguments.loops, many=True),),
        "merge {loops}",
        on_loop=_merges,
    ),
    Primitive(
        "loop_partition",
        "Partition",
        "Cut a loop into consecutive ones. A factor is a part's extent.",
        (LOOP, _FACTORS),
        "partition {loop} {factors}",
        on_loop=lambda draft, loop: [],
        typed="128, _",
        editable="factors",
    ),
    Primitive(
        "add_unit_loop",
        "Add a unit loop",
        "Put a loop of one iteration around a loop or stage, to have something to bind.",
        (Parameter("block_or_loop", arguments.loop_or_stage),),
        "add a loop around {block_or_loop}",
        on_stage=_unit_loops,
    ),
)
