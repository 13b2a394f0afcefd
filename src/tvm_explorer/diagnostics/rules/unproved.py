"""The analysis could neither show that the kernel is right nor find a fault.

It met something that it does not model, or ran out of time; see [what it proves](../analysis.md).
A benchmark still compares the kernel's values with those of the unscheduled function.

```python
X = te.placeholder((64,), name="X")
Y = te.extern((64,), [X], lambda ins, outs: tvm.tirx.call_packed("fill", ins[0], outs[0]), name="Y")
target = "llvm"
```
"""

from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def explain(case: Case, finding: Finding) -> Problem:
    advice = "Benchmark it to have its values compared with the unscheduled function's."
    return from_finding(case, finding, "This schedule is not proved right", advice=advice)


RULE = Rule("unproved", "warning", explain=explain, kinds=(Kind.UNPROVED,))
