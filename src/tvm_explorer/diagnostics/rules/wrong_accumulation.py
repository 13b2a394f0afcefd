"""A reduction takes a term twice or never, or starts again halfway.

```python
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
