"""Annotations, which ask a later pass to do something."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule.primitives import arguments
from tvm_explorer.schedule.primitives.declaration import Offer, Parameter, Primitive
from tvm_explorer.schedule.primitives.loops import LOOP
from tvm_explorer.schedule.steps import Loop

if TYPE_CHECKING:
    from tvm_explorer.schedule.draft import Draft
    from tvm_explorer.schedule.tree import LoopNode, StageNode

_SUBJECT = Parameter("block_or_loop", arguments.loop_or_stage)
_KEY = Parameter("ann_key", arguments.text)


def _pragmas(draft: Draft, loop: LoopNode) -> Iterator[Offer]:
    for steps in (16, 64, 512):
        yield f"unroll up to {steps} steps", (loop, "pragma_auto_unroll_max_step", steps)
    yield "unroll in TVM, not in the compiler", (loop, "pragma_unroll_explicit", 1)


def _double_buffering(draft: Draft, stage: StageNode) -> Iterator[Offer]:
    if stage.attached_at and stage.scope != "global":
        yield "double buffer", (stage, "double_buffer_scope", 0)


def _software_pipeline(draft: Draft, loop: Loop) -> None:
    node = draft.nest.loop(loop)
    parts = len(node.children)
    if parts < 2 or node.kind != "serial":
        raise StepRefused(f"{loop} is not a serial loop in which copies feed a later stage.")
    draft.do("annotate", loop, "software_pipeline_stage", [0] * (parts - 1) + [1])
    draft.do("annotate", loop, "software_pipeline_order", list(range(parts)))


PRIMITIVES = (
    Primitive(
        "annotate",
        "Annotate",
        "Put an annotation on a loop or stage, such as an unroll pragma or double buffering.",
        (_SUBJECT, _KEY, Parameter("ann_val", arguments.annotation)),
        "annotate {block_or_loop} {ann_key} = {ann_val}",
        on_loop=_pragmas,
        on_stage=_double_buffering,
        editable="ann_val",
    ),
    Primitive(
        "unannotate",
        "Remove an annotation",
        "Take an annotation off a loop or stage.",
        (_SUBJECT, _KEY),
        "remove {ann_key} from {block_or_loop}",
        on_loop=lambda draft, loop: [(str(key), (loop, str(key))) for key in loop.stmt.annotations],
        on_stage=lambda draft, s: [(str(key), (s, str(key))) for key in s.block.annotations],
    ),
    Primitive(
        "software_pipeline",
        "Software pipeline",
        "Fetch the next iteration's tiles while the last stage of this one computes.",
        (LOOP,),
        on_loop=lambda draft, loop: [("Software pipeline", (loop,))] * (len(loop.children) > 1),
        recipe=_software_pipeline,
    ),
)
