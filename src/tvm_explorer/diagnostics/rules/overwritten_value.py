"""A read finds another element's value in the place of the one that it needs.

TVM shrinks a buffer to what one iteration uses, and reuses its memory. With some schedules a slot
is filled again before its last reader has come. Here a layout gives two elements one slot.

```python
X = te.placeholder((8, 16), name="X")
Mid = te.compute((8, 16), lambda i, j: X[i, j] * 2, name="Mid")
Y = te.compute((8, 16), lambda i, j: Mid[i, j] + 1, name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
sch.transform_layout("Mid", ("write", 0), lambda i, j: (i, j // 2), assume_injective_transform=True)
target = "llvm"
```
"""

from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def explain(case: Case, finding: Finding) -> Problem:
    return from_finding(case, finding, "{stage} gets the wrong value from {buffer}")


RULE = Rule("overwritten-value", "error", explain=explain, kinds=(Kind.OVERWRITTEN_VALUE,))
