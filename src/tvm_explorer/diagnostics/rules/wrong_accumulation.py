"""A reduction takes a term twice or never, or starts again halfway.

Here a split of `k_1` leaves a tail, and without its guard the tail runs into the next tile.

```python
X = te.placeholder((4, 20), name="X")
k = te.reduce_axis((0, 16), "k")
Y = te.compute((4,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
_, inner = sch.split(sch.get_loops("Y")[1], [None, 4])
sch.split(inner, [None, 3], disable_predication=True)
target = "llvm"
```
"""

from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def explain(case: Case, finding: Finding) -> Problem:
    return from_finding(case, finding, "The reduction into {buffer} goes wrong")


RULE = Rule("wrong-accumulation", "error", explain=explain, kinds=(Kind.WRONG_ACCUMULATION,))
