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
    # Later passes put the conditions in terms of their own variables.
    module = case.lowering.after("RewriteUnsafeSelect")
    if case.lowering.failure is None or module is None:
        return
    branches = ir.collect(module["main"].body, tirx.IfThenElse)
    uses = [(branch, _shared_accesses(branch)) for branch in branches]
    # A branch that both writes and reads shared memory is the likeliest.
    uses.sort(key=lambda use: -len({type(access) for access in use[1]}))
    for branch, accesses in uses[:1]:
        numbers = dict.fromkeys(map(stage_number, accesses))
        stages = [case.nest.stages[number] for number in numbers if number is not None]
        shared = [b for s in stages for b in (*s.writes, *s.reads) if "shared" in b.scope()]
        tested = {str(var.name) for var in ir.variables(branch.condition)}
        name = str(shared[0].name) if shared else None
        yield Problem(
            f"Using {name or 'shared memory'} needs a barrier inside"
            f" `if {ir.text(branch.condition)}`, which not every thread may reach.",
            stages,
            [n for stage in stages for n in stage.outer_loops if {n.name, n.thread} & tested],
            name,
            remedies=_remedies(case, stages),
            advice=_ADVICE,
        )


def _shared_accesses(branch: Any) -> list[Any]:
    accesses = ir.collect(branch, tirx.BufferStore, tvm.ir.TensorLoad)
    buffers = (a.buffer if isinstance(a, tirx.BufferStore) else a.source for a in accesses)
    return [a for a, buffer in zip(accesses, buffers, strict=True) if "shared" in buffer.scope()]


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
