"""Two nested loops of one stage are bound to the same axis.

A thread has one index on each axis, so both loops take the same value and only the diagonal of
their iterations runs.

```python
X = te.placeholder((16, 16), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
for loop in sch.get_loops("compute"):
    sch.bind(loop, "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics.bindings import SAME_EXTENT, nested_on_one_axis
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import WRONG_VALUES, Problem, Rule


def suspect(case: Case) -> Iterator[Problem]:
    return nested_on_one_axis(case, virtual=False)


RULE = Rule(
    "axis-bound-twice", "error", suspect=suspect, phrases=(SAME_EXTENT,), kinds=WRONG_VALUES
)
