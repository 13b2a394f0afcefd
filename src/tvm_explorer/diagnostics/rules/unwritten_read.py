"""A stage reads an element that its thread, or its block, never wrote.

Local memory is private to a thread, and shared memory to a block. If the loop that fills such a
buffer is bound, each thread or block holds only its own part.

```python
X = te.placeholder((4, 32), name="X")
Mid = te.compute((4, 32), lambda r, t: X[r, t] * 2, name="Mid")
Y = te.compute((4, 32), lambda r, t: Mid[r, 31 - t], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
r, t = sch.get_loops("Y")
sch.compute_at("Mid", r)
sch.bind(r, "blockIdx.x")
sch.bind(t, "threadIdx.x")
sch.bind(sch.get_loops("Mid")[-1], "threadIdx.x")
sch.set_scope("Mid", 0, "local")
target = "nvidia/nvidia-a100"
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
    headline = "{stage} reads a part of {buffer} that it has no value for"
    return from_finding(case, finding, headline, _remedies(case, finding))


def _remedies(case: Case, finding: Finding) -> Iterator[Remedy]:
    for stage in case.writers_of(finding.buffer):
        if stage.scope == "local":
            yield remedies.rescoping(case, stage, "shared")
        for loop in stage.own_loops if stage.attached_at else ():
            if loop.thread in BLOCK_AXES:
                yield from remedies.rebinding(case, loop, "threadIdx.x")
            if loop.thread:
                yield from remedies.unmarking(case, loop)


RULE = Rule("unwritten-read", "error", explain=explain, kinds=(Kind.UNWRITTEN_READ,))
