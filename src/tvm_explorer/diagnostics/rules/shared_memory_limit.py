"""A block needs more shared memory than the target has.

Compute the largest tile at a loop further in, where one iteration needs less of it.

```python
X = te.placeholder((64, 1024), name="X")
k = te.reduce_axis((0, 1024), "k")
Y = te.compute((64,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
i, k = sch.get_loops("Y")
sch.split(k, [None, 32])
sch.bind(i, "threadIdx.x")
sch.compute_at(sch.cache_read("Y", 0, "shared"), i)
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.tiles import too_much_memory


def check(case: Case) -> Iterator[Problem]:
    limits = case.target.limits
    for kernel in case.kernels:
        yield from too_much_memory(case, kernel, ("shared",), limits.shared_bytes, "a block has")
        if limits.dynamic_shared_bytes:
            both = ("shared", "shared.dyn")
            yield from too_much_memory(
                case, kernel, both, limits.dynamic_shared_bytes, "a block has"
            )


RULE = Rule("shared-memory-limit", "error", check)
