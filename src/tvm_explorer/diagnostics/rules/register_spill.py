"""A thread has more local memory than fits in its registers.

The values are right, but the rest lives in memory that is as slow as global memory.

```python
X = te.placeholder((32, 1024), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
i, _ = sch.get_loops("compute")
sch.bind(i, "threadIdx.x")
sch.compute_at(sch.cache_read("compute", 0, "local"), i)
target = "nvidia/nvidia-a100"
```
"""

import math
from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.tiles import too_much_memory


def check(case: Case) -> Iterator[Problem]:
    limits = case.target.limits
    for kernel in case.kernels:
        if kernel.bytes_in("local") <= (limits.local_bytes or math.inf):
            room = "a thread's registers hold"
            yield from too_much_memory(case, kernel, ("local",), limits.register_bytes, room)


RULE = Rule("register-spill", "warning", check)
