"""A kernel takes more buffers than the target can bind.

```python
parts = [te.placeholder((64,), name=f"X{n}") for n in range(12)]
sch = tvm.s_tir.Schedule(te.create_prim_func([*parts, topi.elemwise_sum(parts)]))
sch.bind(sch.get_loops("T_elemwise_sum")[0], "threadIdx.x")
target = "webgpu"
```
"""

from collections.abc import Iterator

import tvm

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule


def check(case: Case) -> Iterator[Problem]:
    limit = case.target.limits.buffer_arguments
    for kernel in case.kernels:
        count = sum(isinstance(param.ty, tvm.ir.PointerType) for param in kernel.func.params)
        if limit is not None and count > limit:
            stages = case.stages_of(kernel)
            yield Problem(
                f"The kernel of {stages[-1]} takes {count} buffers; {case.target} allows {limit}.",
                stages,
                advice="Compute it in several stages, each with fewer inputs.",
            )


RULE = Rule("too-many-buffers", "error", check)
