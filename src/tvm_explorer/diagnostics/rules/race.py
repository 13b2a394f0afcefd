"""Two threads use one element with no barrier between them, and at least one of them writes.

Every read-write race is an error, even if the values happen to agree. Only threads that write the
same value to one place are excused. The usual cause is a stage that lacks an axis that its kernel
launches, so that all those threads repeat its work.

```python
X = te.placeholder((16, 16), name="X")
k = te.reduce_axis((0, 16), "k")
Y = te.compute((16,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
i, _ = sch.get_loops("Y")
sch.bind(i, "blockIdx.x")
copy = sch.cache_read("Y", 0, "shared")
sch.compute_at(copy, i)
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = "opencl"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.diagnostics.wording import from_finding
from tvm_explorer.schedule.primitives.arguments import BLOCK_AXES


def explain(case: Case, finding: Finding) -> Problem:
    stages = case.stages_in(finding)
    headline = "Threads race on {buffer}"
    for stage in case.writers_of(finding.buffer):
        lacking = [a for a in finding.axes if not any(map(stage.uses, stage.bound_outside(a)))]
        if stage in stages and lacking:
            headline += f", because every {lacking[0]} repeats the work of {{stage}}"
            break
    return from_finding(case, finding, headline, _remedies(case, finding))


def _remedies(case: Case, finding: Finding) -> Iterator[Remedy]:
    for stage in case.writers_of(finding.buffer):
        if not case.nest.is_output(stage):
            across_blocks = any(axis in BLOCK_AXES for axis in finding.axes)
            for scope in ("shared", "local") if across_blocks else ("local", "shared"):
                if scope != stage.scope:
                    yield remedies.rescoping(case, stage, scope)
        if not stage.bound_outside("threadIdx") or stage.attached_at:
            yield remedies.one_step(f"Spread {stage} over the threads", "spread", stage.ref)
        if stage.reduces and stage.scope != "local" and (launch := stage.bound_outside()):
            label = f"Accumulate {stage} in registers"
            yield remedies.one_step(label, "accumulate_locally", stage.ref, launch[-1].ref)


RULE = Rule("race", "error", explain=explain, kinds=(Kind.RACE,))
