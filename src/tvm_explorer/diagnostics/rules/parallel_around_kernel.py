"""A parallel loop lies outside a kernel. `parallel` is for CPUs; TVM cannot launch from inside it.

```python
X = te.placeholder((8, 16), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
i, j = sch.get_loops("compute")
sch.parallel(i)
sch.bind(j, "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule


def suspect(case: Case) -> Iterator[Problem]:
    for bound in case.launch_loops:
        for loop in bound.outer_loops:
            if loop.kind == "parallel" and loop.kernel_loop is None:
                yield Problem(
                    f"Loop {loop} is parallel on the CPU, around the kernel of {bound}.",
                    bound.stages_below,
                    [loop, bound],
                    remedies=[*remedies.as_blocks(case, loop), *remedies.unmarking(case, loop)],
                )


RULE = Rule("parallel-around-kernel", "error", suspect=suspect, phrases=("thread_scope_",))
