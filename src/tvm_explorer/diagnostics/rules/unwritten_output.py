"""Some elements of an output are never written.

Here a wrong `annotate_buffer_access` makes TVM work out too small a part for the store.

```python
X = te.placeholder((8, 16), name="X")
Y = te.compute((8, 16), lambda i, j: X[i, j] + 1, name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
stage, store = sch.get_sblock("Y"), sch.cache_write("Y", 0, "local")
sch.annotate_buffer_access(stage, 0, "write", lambda i, j: (i, (0, 8)))
sch.reverse_compute_at(store, sch.get_loops(stage)[0])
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
