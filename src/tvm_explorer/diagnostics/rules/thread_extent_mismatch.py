"""One kernel binds an axis with two extents.

A launch has one size on each axis. TVM refuses some mismatches. For others it launches the larger
size and guards neither loop, so the smaller one runs past its end.

```python
X = te.placeholder((256,), name="X")
Y = te.compute((256,), lambda i: X[255 - i], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
blocks, threads = sch.split(sch.get_loops("Y")[0], [None, 64])
sch.bind(blocks, "blockIdx.x")
sch.bind(threads, "threadIdx.x")
copy = sch.cache_read("Y", 0, "shared")
sch.compute_at(copy, blocks)
sch.bind(sch.split(sch.get_loops(copy)[-1], [None, 32])[1], "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics.bindings import SAME_EXTENT, unequal_extents
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import WRONG_VALUES, Problem, Rule


def suspect(case: Case) -> Iterator[Problem]:
    return unequal_extents(case, virtual=False)


RULE = Rule(
    "thread-extent-mismatch", "error", suspect=suspect, phrases=(SAME_EXTENT,), kinds=WRONG_VALUES
)
