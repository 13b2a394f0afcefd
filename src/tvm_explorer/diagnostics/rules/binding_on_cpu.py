"""A loop is bound to blocks or threads, and the target is a CPU, which has neither.

```python
X = te.placeholder((64,), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, te.compute((64,), lambda i: X[i] + 1, name="Y")]))
sch.bind(sch.get_loops("Y")[0], "threadIdx.x")
target = "llvm"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule


def check(case: Case) -> Iterator[Problem]:
    loops = case.launch_loops
    if loops and not case.target.is_gpu:
        steps = [move.index for loop in loops for move in case.moves_on(loop.ref, "bind")]
        yield Problem(
            f"Loop {loops[0]} is bound to {loops[0].thread}, and the target is a CPU.",
            [loop.owner for loop in loops if loop.owner],
            loops,
            step=min(steps, default=None),
            remedies=[Remedy("Leave the bound loops serial", lambda draft: draft.remove(steps))],
            advice="Or choose a GPU target.",
        )


RULE = Rule("binding-on-cpu", "error", check, needs_lowering=False)
