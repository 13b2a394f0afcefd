"""A loop whose extent is symbolic is vectorized, unrolled or bound to a virtual thread.

All three copy the loop's body a fixed number of times.

```python
X = te.placeholder((te.var("n"),), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
sch.vectorize(sch.get_loops("compute")[0])
target = "llvm"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.schedule.tree import LoopNode


def check(case: Case) -> Iterator[Problem]:
    if case.oversize and case.oversize.is_symbolic:
        yield _problem(case, case.oversize.loops[0], case.oversize.message)


def suspect(case: Case) -> Iterator[Problem]:
    for loop in case.nest.loops:
        if loop.extent is None and loop.kind in ("vectorized", "unrolled"):
            needs = f"which needs a constant extent, and its extent is {loop.extent_text}"
            yield _problem(case, loop, f"Loop {loop} is {loop.kind}, {needs}.")


def _problem(case: Case, loop: LoopNode, message: str) -> Problem:
    return Problem(
        message,
        loop.stages_below,
        [loop],
        step=case.step_on(loop.ref, *remedies.MARKINGS),
        remedies=[*remedies.narrowing(case, loop, 4), *remedies.unmarking(case, loop)],
        advice="Or give the shape a constant size.",
    )


RULE = Rule(
    "symbolic-extent",
    "error",
    check,
    needs_lowering=False,
    suspect=suspect,
    phrases=("ectoriz", "unroll", "IntImm"),
)
