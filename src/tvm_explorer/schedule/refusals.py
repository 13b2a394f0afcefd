"""Says why TVM refused a step, in one sentence with the user's names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tvm import s_tir

from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.steps import Loop, Stage, Step
from tvm_explorer.schedule.tree import LoopNode, StageNode
from tvm_explorer.words import listed, unknown

_PLACEHOLDER = r"\w+\.(?:SBlock|For)#\d+"
# TVM's message calls things SBlock#0 and says who they are only in a listing above it.
_LEGEND = re.compile(rf'# ({_PLACEHOLDER})\n\s*(?:for (\w+) in|with T\.sblock\("(.*)"\))')


@dataclass(frozen=True)
class _Refusal:
    nest: Nest
    step: Step
    message: str
    named: list[str]
    """The loops and stages that TVM's message points at."""

    @property
    def loops(self) -> list[LoopNode]:
        return [self.nest.loop(ref) for ref in self.step.names() if isinstance(ref, Loop)]

    @property
    def loop(self) -> LoopNode:
        return self.loops[0]

    @property
    def stage(self) -> StageNode:
        return next(self.nest.stage(ref) for ref in self.step.names() if isinstance(ref, Stage))

    def outside_loop(self, stages: list[StageNode]) -> list[StageNode]:
        return [stage for stage in stages if self.loop not in stage.outer_loops]


def _not_plain(r: _Refusal) -> str:
    loop = next(loop for loop in r.loops if loop.kind != "serial" or loop.stmt.annotations)
    state = "annotated" if loop.kind == "serial" else loop.kind
    return f"Loop {loop} is already {f'bound to {loop.thread}' if loop.thread else state}."


def _reduction_in_parallel(r: _Refusal) -> str:
    if r.loop.role == "spatial":
        return f"The iterations of {r.loop} are not independent in {r.named[0]}."
    stage = next(s for s in r.loop.stages_below if s.reduces and s.uses(r.loop))
    result = stage.writes[0].name
    if r.step.primitive == "bind":
        return (
            f"{r.loop} is a reduction loop, and only threadIdx threads can combine their {result}."
        )
    workers = "lanes" if r.step.primitive == "vectorize" else "threads"
    return f"{r.loop} is a reduction loop, so its {workers} would all update one {result} at once."


def _not_compact(r: _Refusal) -> str:
    return (
        f"TVM cannot tell that the iterations of {r.named[0]} are independent, because"
        f" {r.named[1]} under it is neither a whole stage nor a whole reduction."
    )


def _output(r: _Refusal) -> str:
    if r.step.primitive == "compute_at":
        return f"{r.stage} is an output, so no stage reads it; it can only move under a producer."
    return f"{r.stage} is an output, so it must be stored."


def _consumers_outside(r: _Refusal) -> str:
    others = r.outside_loop(r.nest.consumers(r.stage))
    return f"{r.stage} is read by {listed(others)}, outside loop {r.loop}."


def _producers_outside(r: _Refusal) -> str:
    others = r.outside_loop(r.nest.producers(r.stage))
    return f"{r.stage} reads {listed(others)}, computed outside loop {r.loop}."


def _twice(r: _Refusal) -> str:
    repeated = next(loop for loop in r.loops if r.loops.count(loop) > 1)
    return f"Loop {repeated} is listed twice."


def _mismatch(r: _Refusal) -> str:
    intrinsic = r.step.get("tensor_intrin")
    stage = r.loop.owner if r.loops else r.stage
    if found := re.search(r"Expression mismatch: (.*) vs (.*)", r.message):
        return f"{stage} has {found[1]} where {intrinsic} has {found[2]}."
    for buffer, scope in wrong_scopes(stage, intrinsic) if stage else ():
        return f"{buffer.name} is {buffer.scope()}, where {intrinsic} takes a {scope} buffer."
    return f"{stage} does not compute what {intrinsic} does, with the same extents and types."


def wrong_scopes(stage: StageNode, intrinsic: str) -> list[tuple[Any, str]]:
    """The stage's buffers that the intrinsic wants in another scope, each with that scope."""
    described = ir.collect(s_tir.TensorIntrin.get(intrinsic).desc.body, s_tir.SBlock)[-1]
    wanted = [region.source.scope() for region in (*described.reads, *described.writes)]
    buffers = [*stage.reads, *stage.writes]
    pairs = zip(buffers, wanted, strict=False) if len(buffers) == len(wanted) else ()
    return [(buffer, str(scope)) for buffer, scope in pairs if buffer.scope() != scope]


def _no_such_stage(r: _Refusal) -> str:
    return unknown(
        "stage", r.message.partition("with the name: ")[2], [stage.hint for stage in r.nest.stages]
    )


_SENTENCES: dict[str, Callable[[_Refusal], str]] = {
    "has annotation or thread binding": _not_plain,
    "is required to be `Serial`": _not_plain,
    "cannot be fulfilled with regard to block": _reduction_in_parallel,
    "does not have compact dataflow": _not_compact,
    "is an output block": _output,
    "requires all the consumer(s)": _consumers_outside,
    "requires all the producer(s)": _producers_outside,
    "for multiple times": _twice,
    "doesn't match the tensor intrin": _mismatch,
    "Cannot find a block with the name": _no_such_stage,
    "loop not to be the ancestor": lambda r: (
        f"{r.stage} is already inside {r.loop}; to move it out, edit the step that attached it."
    ),
    "has init statement": lambda r: f"{r.stage} is a reduction, which cannot be inlined.",
    "is not a reduction block": lambda r: f"{r.named[0]} is not a whole reduction.",
    "is not a complete block": lambda r: (
        f"{r.named[0]} is a reduction, or not the only stage that writes its buffer."
    ),
    "written by single block": lambda r: f"Several stages write the buffer of {r.stage}.",
    "required to be an ancestor": lambda r: f"{r.stage} is not inside loop {r.loop}.",
    "to be higher than all the loops": lambda r: (
        f"A reduction loop of {r.stage} lies outside {r.loop}; choose that loop or one outside it."
    ),
    "is not the only child": lambda r: f"Loop {r.named[0]} holds more than loop {r.named[1]}.",
    "is not the parent of": lambda r: f"Loop {r.named[1]} is not directly inside {r.named[0]}.",
    "non-single-branch": lambda r: (
        f"A stage is attached at {r.named[0]}, so no loop can move past it."
    ),
    "not under the same scope": lambda r: f"Loops {listed(r.loops)} are not nested in each other.",
    "to have only one child block": lambda r: f"Loop {r.loop} holds more than one stage.",
    "not to be touched by any data parallel": lambda r: f"{r.loop} is not a pure reduction loop.",
    "is not allocated by a block": lambda r: (
        f"{r.stage} writes an argument of the function, which stays as it is; cache it first."
    ),
    "product of factors is not larger": lambda r: (
        f"The factors do not cover the {r.loop.extent_text} iterations of {r.loop}."
    ),
    "pattern match failed": lambda r: (
        f"{r.stage} reads its producer at {r.message.rpartition(': ')[2]}, not at its own indices."
    ),
    "The body of the inlined block should be": lambda r: (
        f"{r.stage} is not a plain element-wise function of its producer."
    ),
    "to have only a single producer block": lambda r: (
        f"{r.stage} needs exactly one producer, which is no reduction and has no other reader."
    ),
    "only allowed to read a single buffer": lambda r: (
        f"{r.stage} does not read exactly one intermediate stage."
    ),
    "Cannot dispatch a null expression": lambda r: f"TVM cannot invert the indices of {r.stage}.",
}


def legend_of(error: str) -> dict[str, str]:
    return {match[1]: match[2] or match[3] for match in _LEGEND.finditer(error)}


def explain_refusal(nest: Nest, step: Step, error: str) -> StepRefused:
    legend = legend_of(error)
    message = error.rpartition("Error message:")[2].strip()
    in_order = sorted(legend, key=lambda key: int(key.partition("#")[2]))
    refusal = _Refusal(nest, step, message, [legend[key] for key in in_order])
    for phrase, sentence in _SENTENCES.items():
        if phrase in message:
            try:
                return StepRefused(sentence(refusal), message)
            except (StopIteration, IndexError, StepRefused):
                break  # The same words about something else; TVM's own will do.
    first_line = message.partition("\n")[0].removeprefix("ScheduleError: ")
    first_line = first_line.rpartition("is false: ")[2] or first_line
    named = re.sub(_PLACEHOLDER, lambda match: legend.get(match[0], "it"), first_line)
    return StepRefused(f"TVM refuses to {step.label}: {named.rstrip('.: ')}.", message)
