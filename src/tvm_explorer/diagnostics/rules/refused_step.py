"""TVM refuses a step.

In a cell or a file, the code stops at that line and the steps before it stay on show. In the
history, a step that an earlier change has left without its loop is marked, and passed over.

```python
X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), "k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
target = "llvm"
sch.parallel(sch.get_loops("Y")[1])
```
"""

from collections.abc import Iterator
from typing import Any

import tvm

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.refusals import wrong_scopes
from tvm_explorer.schedule.steps import Loop, Step
from tvm_explorer.schedule.tree import LoopNode, StageNode

_OPPOSITE = {"compute_at": "reverse_compute_at", "reverse_compute_at": "compute_at"}


def check(case: Case) -> Iterator[Problem]:
    for index, refusal in case.replay.refusals.items():
        step = case.steps[index]
        nodes = [case.nest.node(ref) for ref in step.names() if ref in case.nest]
        loops = [node for node in nodes if isinstance(node, LoopNode)]
        stages = [node for node in nodes if isinstance(node, StageNode)]
        yield Problem(
            f"“{step.label}” is refused. {refusal}",
            stages or [loop.owner for loop in loops[:1] if loop.owner],
            loops,
            step=index,
            remedies=[*_remedies(case, index, step), remedies.removal(case, index)],
            detail=refusal.detail,
            subject=(step, case.steps[:index].count(step)),
        )


def _remedies(case: Case, index: int, step: Step) -> Iterator[Remedy]:
    nest = case.replayer.replay(case.steps[:index]).state.nest
    if not all(ref in nest for ref in step.names()):
        return
    own: Iterator[tuple[str, Any]] = iter(())
    if step.primitive in _OPPOSITE:
        own = _attaching(nest, step)
    elif step.primitive in remedies.MARKINGS:
        own = _marking(nest, step)
    elif step.primitive == "reorder":
        own = _reordering(nest, step)
    elif step.primitive == "tensorize":
        own = _tensorizing(nest, step)
    yield from (remedies.replacing(label, index, take) for label, take in own)
    for move in reversed([move for move in case.replay.moves if move.index < index][-8:]):
        if all(ref in move.before.nest for ref in step.names()):
            yield Remedy(f"Do it before “{move.step.label}”", _earlier(index, move.index))
        if move.step.primitive == "compute_inline" and step.primitive == "tensorize":
            yield remedies.removal(case, move.index)


def _earlier(index: int, place: int) -> Any:
    def take(draft: Draft) -> None:
        later = list(draft.rewind(place))
        draft.take(later.pop(index - place))
        draft.reset((*draft.steps, *later))

    return take


def _attaching(nest: Nest, step: Step) -> Iterator[tuple[str, Any]]:
    stage, loop = nest.stage(step.get("block")), nest.loop(step.get("loop"))
    opposite = _OPPOSITE[step.primitive]
    yield f"Use {opposite}", lambda draft: draft.do(opposite, stage.ref, loop.ref)
    related = nest.consumers if step.primitive == "compute_at" else nest.producers
    in_the_way = [other for other in related(stage) if loop not in other.outer_loops]

    def move_all(draft: Draft) -> None:
        for other in in_the_way[:: -1 if step.primitive == "compute_at" else 1]:
            draft.do(step.primitive, other.ref, loop.ref)
        draft.take(step)

    if in_the_way:
        yield f"Compute {words.listed(in_the_way)} at {loop} first", move_all


def _marking(nest: Nest, step: Step) -> Iterator[tuple[str, Any]]:
    loop = nest.loop(step.get("loop"))
    if loop.role != "reduce" or loop.owner is None:
        return

    def on(other: Loop) -> Any:
        return lambda draft: draft.do(step.primitive, **{**dict(step.arguments), "loop": other})

    def factor_first(draft: Draft) -> None:
        assert loop.owner is not None
        (partial,) = draft.do("rfactor", loop.ref, len(loop.owner.writes[0].shape))
        on(draft.nest.stage(partial).scope_loops[len(loop.scope_loops)].ref)(draft)

    if step.primitive == "bind":
        yield f"Bind {loop} to threadIdx.x", lambda draft: draft.do("bind", loop.ref, "threadIdx.x")
    spatial = [other for other in loop.owner.own_loops if other.role == "spatial"]
    if spatial and step.primitive == "parallel":
        yield f"Make {spatial[0]} parallel instead", on(spatial[0].ref)
    yield f"rfactor {loop} first", factor_first


def _reordering(nest: Nest, step: Step) -> Iterator[tuple[str, Any]]:
    given = [nest.loop(ref) for ref in step.get("ordered_loops")]
    once = list(dict.fromkeys(given))
    if once == given:
        return
    repeated = next(loop for loop in given if given.count(loop) > 1)
    chain = repeated.owner.scope_loops if repeated.owner else []
    for missing in [loop for loop in chain if loop not in given][:1]:
        mended = list(given)
        mended[given.index(repeated)] = missing
        yield f"Reorder {words.listed(mended)}", lambda draft, o=mended: draft.do("reorder", *o)
    yield f"List {repeated} once", lambda draft: draft.do("reorder", *once)


def _tensorizing(nest: Nest, step: Step) -> Iterator[tuple[str, Any]]:
    node = nest.node(step.get("block_or_loop"))
    stage = node.owner if isinstance(node, LoopNode) else node
    intrinsic = step.get("tensor_intrin")
    if stage is None or tvm.s_tir.TensorIntrin.get(intrinsic, True) is None:
        return
    wrong = {str(buffer.name): scope for buffer, scope in wrong_scopes(stage, intrinsic)}
    written = {str(buffer.name) for buffer in stage.writes}

    def cache_first(draft: Draft) -> None:
        for name, scope in wrong.items():
            draft.do("cache_write" if name in written else "cache_read", stage.ref, name, scope)
        draft.take(step)

    if wrong:
        yield f"Cache {words.listed(f'{n} in {s}' for n, s in wrong.items())} first", cache_first


RULE = Rule("refused-step", "error", check, needs_lowering=False)
