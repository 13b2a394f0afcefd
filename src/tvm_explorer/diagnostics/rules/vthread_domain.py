"""A virtual thread is bound to a loop that an attachment has shrunk to one iteration.

After `compute_at`, a stage's axis covers only what one turn of the outer loop needs, such as
`[n, n + 1)`. Classic TE stopped with `is_zero(dom->min)`. TVM now makes a single virtual thread,
so the values are right and the binding does nothing.

```python
X = te.placeholder((2, 64), name="X")
Mid = te.compute(X.shape, lambda n, i: X[n, i] * 2, name="Mid")
Y = te.compute(X.shape, lambda n, i: Mid[n, i] + 1, name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
sch.compute_at("Mid", sch.get_loops("Y")[0], preserve_unit_loops=True)
sch.bind(sch.get_loops("Mid")[1], "vthread.x")
target = "llvm"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.domains import loop_domain
from tvm_explorer.schedule.tree import LoopNode, StageNode


def check(case: Case) -> Iterator[Problem]:
    for loop in case.nest.loops:
        stage = loop.owner
        is_single = loop.thread and not loop.is_launch and loop.extent == 1
        if is_single and stage and (domain := loop_domain(loop)):
            index = case.step_on(loop.ref, "bind")
            yield Problem(
                f"Loop {loop} of {stage} covers only {domain} inside {stage.attached_at}, so"
                f" binding it to {loop.thread} makes one virtual thread and changes nothing.",
                [stage],
                [loop],
                step=index,
                remedies=_remedies(case, stage, loop, index),
            )


def _remedies(case: Case, stage: StageNode, loop: LoopNode, index: int | None) -> Iterator[Remedy]:
    axes = [axis for axis in stage.axes if ir.identity(loop.var) in axis.uses]
    for outer in stage.outer_loops:
        gives_axis = any(ir.identity(outer.var) in axis.uses for axis in axes)
        if gives_axis and outer not in stage.own_loops and index is not None:
            yield remedies.instead(
                f"Bind {outer} of {outer.owner} instead", index, "bind", outer.ref, loop.thread
            )
    yield from remedies.unmarking(case, loop)


RULE = Rule("vthread-domain", "warning", check, needs_lowering=False)
