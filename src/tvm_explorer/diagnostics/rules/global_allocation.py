"""An intermediate buffer with global scope is used only inside one kernel.

TVM then allocates it there, which no GPU language allows. Moving a stage with `compute_at` does
not change its buffer's scope.

```python
X = te.placeholder((64,), name="X")
Mid = te.compute((64,), lambda i: X[i] * 2, name="Mid")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(Mid)]))
(i,) = sch.get_loops("compute")
sch.bind(i, "threadIdx.x")
sch.compute_at("Mid", i)
target = "opencl"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule.tree import StageNode


def check(case: Case) -> Iterator[Problem]:
    for kernel in case.kernels:
        for allocation in kernel.allocations:
            if allocation.scope == "global":
                stages = case.writers_of(allocation.name)[:1] or case.stages_of(kernel)[:1]
                yield Problem(
                    f"{allocation.name} is global but lives inside one kernel, which cannot"
                    " allocate global memory.",
                    stages,
                    [stage.attached_at for stage in stages if stage.attached_at],
                    allocation.name,
                    remedies=[
                        r for stage in stages for r in _remedies(case, stage, allocation.name)
                    ],
                )


def _remedies(case: Case, stage: StageNode, name: str) -> Iterator[Remedy]:
    names = [buffer.name for buffer in stage.writes]
    if name in names:
        by_threads = stage.attached_at and any(loop.is_launch for loop in stage.own_loops)
        for scope in ("shared", "local") if by_threads else ("local", "shared"):
            yield remedies.rescoping(case, stage, scope, names.index(name))


RULE = Rule("global-allocation", "error", check, phrases=("Cannot allocate global", "global"))
