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


def suspect(case: Case) -> Iterator[Problem]:
    for loop in case.nest.loops:
        is_virtual = loop.thread is not None and not loop.is_launch
        if loop.extent is None and (is_virtual or loop.kind in ("vectorized", "unrolled")):
            yield Problem(
                f"Loop {loop} is {f'bound to {loop.thread}' if is_virtual else loop.kind}, which"
                f" needs a constant extent, and its extent is {loop.extent_text}.",
                loop.stages_below,
                [loop],
                step=case.step_on(loop.ref, *remedies.MARKINGS),
                remedies=[*remedies.narrowing(case, loop, 4), *remedies.unmarking(case, loop)],
                advice="Or give the shape a constant size.",
            )


RULE = Rule(
    "symbolic-extent", "error", suspect=suspect, phrases=("ectoriz", "unroll", "IntImm", "null")
)
