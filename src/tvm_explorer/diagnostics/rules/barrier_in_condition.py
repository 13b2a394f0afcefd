"""Threads must wait for each other inside a branch that only some of them take.

Exchanging values through shared memory needs a barrier, and every thread of the block has to reach
it. The usual branch is the tail guard of a split whose factor does not divide its loop.

```python
X = te.placeholder((13, 21), name="X")
k = te.reduce_axis((0, 21), "k")
Y = te.compute((13,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
blocks, _ = sch.split(sch.get_loops("Y")[0], [None, 3])
sch.bind(blocks, "blockIdx.x")
store = sch.cache_write("Y", 0, "local")
sch.reverse_compute_at(store, blocks)
sch.set_scope("Y", 0, "shared")
sch.compute_at("Y", sch.get_loops(store)[1])
target = "opencl"
```
"""

from collections.abc import Iterator
from typing import Any

import tvm
from tvm import tirx

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.diagnostics.wording import from_finding
from tvm_explorer.lowering.origins import stage_number
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.tree import StageNode

_ADVICE = "Guard only the final store, so that every thread reaches the barrier."


def suspect(case: Case) -> Iterator[Problem]:
    if case.lowering.failure is None:
        return
    best: tuple[Any, Any, list[StageNode]] | None = None
    for branch in ir.collect(case.last_function.body, tirx.IfThenElse):
        stores = [
            s for s in ir.collect(branch, tirx.BufferStore) if s.buffer.scope().startswith("shared")
        ]
        for store in stores:
            loads = [
                n for n in ir.collect(branch, tvm.ir.TensorLoad) if n.source.same_as(store.buffer)
            ]
            numbers = dict.fromkeys(map(stage_number, (store, *loads)))
            stages = [case.nest.stages[number] for number in numbers if number is not None]
            if stages and (loads or best is None):
                best = branch, store.buffer, stages
            if stages and loads:
                break
        else:
            continue
        break
    if best:
        branch, buffer, stages = best
        tested = {str(var.name) for var in ir.variables(branch.condition)}
        around = stages[0].outer_loops
        loops = [n for n in around if {n.name, str(n.thread).replace(".", "_")} & tested]
        name = str(stages[0].writes[0].name if stages[0].writes else buffer.name)
        yield Problem(
            f"{name} is shared, so its use needs a barrier inside `if {ir.text(branch.condition)}`,"
            " which not every thread may reach.",
            stages,
            loops,
            name,
            remedies=_remedies(case, stages),
            advice=_ADVICE,
        )


def explain(case: Case, finding: Finding) -> Problem:
    own = _remedies(case, case.stages_in(finding))
    return from_finding(case, finding, "Not every thread reaches a barrier", own, _ADVICE)


def _remedies(case: Case, stages: list[StageNode]) -> Iterator[Remedy]:
    yield from remedies.even_splits(case, [loop for stage in stages for loop in stage.outer_loops])
    for stage in stages:
        if stage.scope.startswith("shared"):
            yield remedies.rescoping(case, stage, "local")


RULE = Rule(
    "barrier-in-condition",
    "error",
    suspect=suspect,
    explain=explain,
    phrases=("Cannot insert syncs inside condition",),
    kinds=(Kind.DIVERGENT_BARRIER,),
)
