"""Loops on one virtual-thread axis do not fit together.

All loops bound to an axis are one loop. In classic TE each plain `"vthread"` was an axis of its
own, so old programs lose half their output: use `vthread.x`, `.y` and `.z`. Each virtual thread
also gets its own copy of the buffers that it writes, which a stage outside it cannot read.

```python
X = te.placeholder((2, 2, 64), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
a, b, c = sch.get_loops("compute")
sch.reorder(c, a, b)
sch.bind(c, "threadIdx.x")
sch.bind(a, "vthread.x")
sch.bind(b, "vthread.x")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.bindings import SAME_EXTENT, nested_on_one_axis, unequal_extents
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import WRONG_VALUES, Problem, Rule


def suspect(case: Case) -> Iterator[Problem]:
    yield from nested_on_one_axis(case, virtual=True)
    yield from unequal_extents(case, virtual=True)
    if case.lowering.failure:
        return
    for stage in case.nest.stages:
        for loop in stage.own_loops if stage.attached_at else ():
            readers = [r for r in case.nest.consumers(stage) if not r.bound_outside("vthread")]
            if loop.thread and not loop.is_launch and readers:
                yield Problem(
                    f"Loop {loop} of {stage} is bound to {loop.thread} and {words.listed(readers)}"
                    f" is not, so each virtual thread fills its own copy of {stage}.",
                    [stage, *readers],
                    [loop],
                    remedies=remedies.unmarking(case, loop),
                )


RULE = Rule(
    "vthread-conflict", "error", suspect=suspect, phrases=(SAME_EXTENT,), kinds=WRONG_VALUES
)
