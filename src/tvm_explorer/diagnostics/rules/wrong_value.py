"""An output differs from the unscheduled function's, in a way that no other rule names.

Here a change of type rounds an intermediate.

```python
X = te.placeholder((16,), name="X")
Mid = te.compute((16,), lambda i: X[i] * 3, name="Mid")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(Mid)]))
sch.unsafe_set_dtype("Mid", 0, "int32")
target = "llvm"
```
"""

from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def explain(case: Case, finding: Finding) -> Problem:
    return from_finding(case, finding, "{buffer} gets wrong values")


RULE = Rule("wrong-value", "error", explain=explain, kinds=(Kind.WRONG_VALUE,))
