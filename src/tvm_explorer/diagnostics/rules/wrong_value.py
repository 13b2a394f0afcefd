"""An output differs from what the unscheduled function computes, in a way that no other rule names.

```python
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
