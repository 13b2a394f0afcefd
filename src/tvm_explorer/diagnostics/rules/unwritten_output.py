"""Some elements of an output are never written.

Here the store was moved under a loop of its producer, and TVM worked out too small a part for it.

```python
X = te.placeholder((8, 16), name="X")
Y = te.compute((8, 16), lambda i, j: X[i, j] + 1, name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
sch.split(sch.get_loops("Y")[1], [None, 4])
target = "llvm"
```
"""

from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def explain(case: Case, finding: Finding) -> Problem:
    return from_finding(case, finding, "{buffer} is not written in full")


RULE = Rule("unwritten-output", "error", explain=explain, kinds=(Kind.UNWRITTEN_OUTPUT,))
