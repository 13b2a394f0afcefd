"""A read finds another value in its place than the one that it needs.

TVM shrinks buffers and reuses their memory. With some schedules a slot is filled again before its
last reader has come.

```python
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
