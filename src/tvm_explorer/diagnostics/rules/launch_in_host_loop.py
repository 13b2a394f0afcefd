"""A serial loop lies outside the bound ones, so the host launches the kernel once for each turn.

The values are right, but each launch costs microseconds.

```python
X = te.placeholder((64, 64), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
sch.bind(sch.get_loops("compute")[1], "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

import math
from collections.abc import Iterator

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule.tree import LoopNode


def check(case: Case) -> Iterator[Problem]:
    for bound in case.launch_loops if case.target.is_gpu else ():
        outside = [
            loop for loop in bound.outer_loops if loop.extent != 1 and loop.kind != "vectorized"
        ]
        if outside and bound.kernel_loop is None:
            extents = [loop.extent for loop in outside]
            times = "×".join(loop.extent_text for loop in outside)
            times = times if None in extents else f"{math.prod(n or 1 for n in extents):,}"
            yield Problem(
                f"{words.listed(outside)} {'run' if outside[1:] else 'runs'} on the host, outside"
                f" {bound}, so the kernel is launched {times} times.",
                bound.stages_below,
                outside,
                remedies=_remedies(case, outside[0], bound),
            )


def _remedies(case: Case, outermost: LoopNode, bound: LoopNode) -> Iterator[Remedy]:
    if outermost.role == "spatial" and outermost.kind == "serial":
        for axis in remedies.free_axes(outermost, "blockIdx")[:1]:
            yield from remedies.rebinding(case, outermost, axis)
    yield remedies.moving(bound, outermost)


RULE = Rule("launch-in-host-loop", "warning", check, needs_lowering=False)
