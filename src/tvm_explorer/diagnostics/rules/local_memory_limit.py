"""A thread needs more private memory than the target gives it.

```python
X = te.placeholder((2, 1 << 18), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
i, _ = sch.get_loops("compute")
sch.bind(i, "threadIdx.x")
sch.compute_at(sch.cache_read("compute", 0, "local"), i)
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.tiles import too_much_memory


def check(case: Case) -> Iterator[Problem]:
    if limit := case.target.limits.local_bytes:
        for kernel in case.kernels:
            yield from too_much_memory(case, kernel, ("local",), limit, "a thread has")


RULE = Rule("local-memory-limit", "error", check)
