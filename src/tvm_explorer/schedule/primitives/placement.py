"""Primitives that say where a stage is computed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from tvm_explorer.schedule.primitives import arguments
from tvm_explorer.schedule.primitives.declaration import Offer, Parameter, Primitive, itself
from tvm_explorer.schedule.primitives.loops import LOOP

if TYPE_CHECKING:
    from tvm_explorer.schedule.draft import Draft
    from tvm_explorer.schedule.tree import LoopNode, StageNode

STAGE = Parameter("block", arguments.stage)
_ATTACHING = (STAGE, LOOP, Parameter("preserve_unit_loops", arguments.flag, False))


def _loops_of(relatives: str) -> Callable[[Draft, StageNode], Iterator[Offer]]:
    def offers(draft: Draft, stage: StageNode) -> Iterator[Offer]:
        others = getattr(draft.nest, relatives)(stage)
        for loop in dict.fromkeys(loop for other in others for loop in other.scope_loops):
            if loop is not stage.attached_at and loop not in stage.own_loops:
                yield f"{loop.owner}.{loop}", (stage, loop)

    return offers


def _stages_for(relatives: str) -> Callable[[Draft, LoopNode], Iterator[Offer]]:
    def offers(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
        find = getattr(draft.nest, relatives)
        for stage in dict.fromkeys(other for s in loop.scope_stages for other in find(s)):
            if loop not in stage.outer_loops:
                yield stage.name, (stage, loop)

    return offers


PRIMITIVES = (
    Primitive(
        "compute_at",
        "Compute at",
        "Compute a producer inside a loop of its reader, only as much as one iteration needs.",
        _ATTACHING,
        "compute {block} at {loop}",
        on_loop=_stages_for("producers"),
        on_stage=_loops_of("consumers"),
        editable="loop",
    ),
    Primitive(
        "reverse_compute_at",
        "Reverse compute at",
        "Compute a reader inside a loop of its producer, as soon as its input is there.",
        _ATTACHING,
        "reverse compute {block} at {loop}",
        on_loop=_stages_for("consumers"),
        on_stage=_loops_of("producers"),
        editable="loop",
    ),
    Primitive(
        "compute_inline",
        "Inline",
        "Compute a stage's value wherever it is read, and store nothing.",
        (STAGE,),
        "inline {block}",
        on_stage=itself("Inline into its readers"),
    ),
    Primitive(
        "reverse_compute_inline",
        "Reverse inline",
        "Fold an element-wise stage into its only producer.",
        (STAGE,),
        "reverse inline {block}",
        on_stage=itself("Inline into its producer"),
    ),
)
