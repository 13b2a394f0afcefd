"""A launch or an allocation can have a negative size.

After `compute_at`, TVM may give a stage's loop an extent that is negative in the tail of a split.
A serial loop then does nothing, but a launch fails.

```python
X = te.placeholder((11, 18), name="X")
Y = te.compute((18, 11), lambda i, j: X[j, i], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
outer, _ = sch.split(sch.get_loops("Y")[0], [None, 5])
copy = sch.cache_read("Y", 0, "shared")
sch.compute_at(copy, outer)
sch.split(outer, [None, 3])
sch.bind(sch.get_loops(sch.cache_read("Y", 0, "local"))[-1], "threadIdx.x")
target = "opencl"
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
