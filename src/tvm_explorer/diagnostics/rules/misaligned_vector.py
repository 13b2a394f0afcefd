"""A vector access starts at an address that is no multiple of its width.

```python
target = "llvm"
```
"""

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def explain(case: Case, finding: Finding) -> Problem:
    loops = [n for s in case.stages_in(finding) for n in s.outer_loops if n.kind == "vectorized"]
    serial = [remedy for loop in loops for remedy in remedies.unmarking(case, loop)]
    return from_finding(case, finding, "A vector access to {buffer} is misaligned", serial)


RULE = Rule("misaligned-vector", "error", explain=explain, kinds=(Kind.MISALIGNED_VECTOR,))
