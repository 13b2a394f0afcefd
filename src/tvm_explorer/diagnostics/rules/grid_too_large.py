"""A grid has more blocks on an axis than the target allows.

CUDA allows 65,535 on `blockIdx.y` and `.z`. On WebGPU, TVM keeps `blockIdx.z` for itself. A
symbolic count is not judged.

```python
X = te.placeholder((100_000,), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
sch.bind(sch.get_loops("compute")[0], "blockIdx.y")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator
from typing import Any

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.primitives.arguments import BLOCK_AXES
from tvm_explorer.schedule.tree import LoopNode


def check(case: Case) -> Iterator[Problem]:
    for kernel in case.kernels:
        for axis, limit in zip(BLOCK_AXES, case.target.limits.grid_dims, strict=True):
            extent = kernel.extents.get(axis)
            if extent is None or (limit > 1 and (ir.constant(extent) or 0) <= limit):
                continue
            loops = case.loops_on(kernel, axis)
            allows = f"allows {limit:,}" if limit > 1 else "does not have that axis"
            yield Problem(
                f"The grid has {ir.text(extent)} blocks on {axis}; {case.target} {allows}.",
                case.stages_of(kernel),
                loops,
                remedies=[remedy for loop in loops[:1] for remedy in _remedies(case, kernel, loop)],
                subject=(axis, *map(str, case.stages_of(kernel)[-1:])),
            )


def _remedies(case: Case, kernel: Any, loop: LoopNode) -> Iterator[Remedy]:
    for axis in remedies.free_axes(loop, "blockIdx")[:1]:
        yield from remedies.rebinding(case, loop, axis)
    for other in case.loops_on(kernel, "blockIdx.x")[:1]:

        def swap(draft: Draft, other: LoopNode = other) -> None:
            for moved, axis in ((loop, "blockIdx.x"), (other, str(loop.thread))):
                next(remedies.rebinding(case, moved, axis)).take(draft)

        yield Remedy(f"Swap the axes of {loop} and {other}", swap)
    yield from remedies.narrowing(case, loop, 32768)


RULE = Rule("grid-too-large", "error", check, phrases=("blockIdx.z",))
