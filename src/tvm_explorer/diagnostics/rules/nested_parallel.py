"""A parallel loop lies inside another. TVM's thread pool runs one level.

```python
X = te.placeholder((16, 16), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
for loop in sch.get_loops("compute"):
    sch.parallel(loop)
target = "llvm"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.tree import LoopNode


def suspect(case: Case) -> Iterator[Problem]:
    for loop in case.nest.loops:
        outer = [other for other in loop.outer_loops if other.kind == loop.kind == "parallel"]
        if outer:
            yield Problem(
                f"Parallel loop {loop} lies inside parallel loop {outer[-1]}.",
                loop.stages_below,
                [loop, outer[-1]],
                remedies=[_fusing(case, outer[-1], loop), *remedies.unmarking(case, loop)],
            )


def _fusing(case: Case, outer: LoopNode, inner: LoopNode) -> Remedy:
    def take(draft: Draft) -> None:
        draft.remove([m.index for n in (outer, inner) for m in case.moves_on(n.ref, "parallel")])
        draft.do("parallel", *draft.do("fuse", outer.ref, inner.ref))

    return Remedy(f"Fuse {outer} and {inner} into one parallel loop", take)


RULE = Rule("nested-parallel", "error", suspect=suspect, phrases=("Nested parallel",))
