"""A vectorized loop lies inside another. A vector has one dimension.

```python
X = te.placeholder((4, 4), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
i, j = sch.get_loops("compute")
sch.vectorize(j)
sch.vectorize(i)
target = "llvm"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule


def suspect(case: Case) -> Iterator[Problem]:
    for loop in case.nest.loops:
        outer = [other for other in loop.outer_loops if other.kind == loop.kind == "vectorized"]
        if outer:
            yield Problem(
                f"Vectorized loop {loop} lies inside vectorized loop {outer[-1]}.",
                loop.stages_below,
                [outer[-1], loop],
                remedies=[*remedies.unmarking(case, outer[-1]), *remedies.unmarking(case, loop)],
            )


RULE = Rule("nested-vectorize", "error", suspect=suspect, phrases=("kVectorized", "ectoriz"))
