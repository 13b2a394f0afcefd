"""A launch or an allocation can have a negative size.

After `compute_at`, TVM may give a stage's loop an extent that is negative in the tail of a split.
A serial loop then does nothing, but a launch fails.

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
    loops = [loop for stage in case.stages_in(finding) for loop in stage.outer_loops]
    return from_finding(case, finding, "A size is negative", remedies.even_splits(case, loops))


RULE = Rule("negative-size", "error", explain=explain, kinds=(Kind.NEGATIVE_SIZE,))
