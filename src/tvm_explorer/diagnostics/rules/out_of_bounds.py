"""An access falls outside its buffer.

Either the computation itself indexes past the end, or a step lost the guard of a split's tail:
`rfactor` and `reverse_compute_at` both can.

```python
X = te.placeholder((64,), name="X")
Y = te.compute((64,), lambda i: X[i + 1] - X[i], name="Y")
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
    advice = "If the computation itself reaches there, guard the index with te.if_then_else."
    even = remedies.even_splits(case, loops)
    return from_finding(
        case, finding, "Stage {stage} reaches outside buffer {buffer}", even, advice
    )


RULE = Rule("out-of-bounds", "error", explain=explain, kinds=(Kind.OUT_OF_BOUNDS,))
