"""A block has more threads than the target allows, in all or on one axis.

A thread count that is symbolic has no bound, so it counts as too many.

```python
X = te.placeholder((2048,), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
blocks, threads = sch.split(sch.get_loops("compute")[0], [None, 512])
sch.bind(blocks, "blockIdx.x")
sch.bind(threads, "threadIdx.x")
target = "opencl"
```
"""

import math
from collections.abc import Iterator

import tvm

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.lowering.kernels import Kernel
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.primitives.arguments import THREAD_AXES
from tvm_explorer.schedule.tree import LoopNode


def check(case: Case) -> Iterator[Problem]:
    limits = case.target.limits
    for kernel in case.kernels:
        sizes = {axis: _most(case, kernel, axis) for axis in THREAD_AXES}
        total = math.prod(sizes.values())
        over = [(a, n) for a, n in zip(THREAD_AXES, limits.block_dims, strict=True) if sizes[a] > n]
        if total <= limits.threads_per_block and not over:
            continue
        axis = over[0][0] if over else max(sizes, key=lambda axis: sizes[axis])
        loops = case.loops_on(kernel, axis)
        room = min(
            limits.threads_per_block * sizes[axis] // total,
            limits.block_dims[THREAD_AXES.index(axis)],
        )
        if ir.constant(kernel.extents[axis]) is None:
            fact = f"has {ir.text(kernel.extents[axis])} threads on {axis}, which has no bound"
        else:
            fact = (
                f"has {total:,} threads"
                if total > limits.threads_per_block
                else f"has {sizes[axis]} threads on {axis}"
            )
        limit = limits.threads_per_block if total > limits.threads_per_block else over[0][1]
        yield Problem(
            f"A block {fact}; {case.target} allows {limit:,}.",
            case.stages_of(kernel),
            loops,
            remedies=_remedies(case, loops, 2 ** int(math.log2(max(room, 1)))),
        )


def _most(case: Case, kernel: Kernel, axis: str) -> int:
    """The largest extent that the axis can have. It may depend on a loop on the host."""
    if axis not in kernel.extents:
        return 1
    if (extent := ir.constant(kernel.extents[axis])) is not None:
        return extent
    loops = case.loops_on(kernel, axis)
    analyzer = tvm.sym.Analyzer()
    for outer in loops[0].outer_loops if loops else ():
        analyzer.bind(outer.var, tvm.ir.Range.from_min_extent(outer.stmt.min, outer.stmt.extent))
    symbolic = loops[0].stmt.extent if loops else kernel.extents[axis]
    return int(analyzer.const_int_bound(symbolic).max_value)


def _remedies(case: Case, loops: list[LoopNode], room: int) -> Iterator[Remedy]:
    for loop in loops[:1]:
        yield from remedies.resizing(case, loop, room)
        if loop.role == "spatial" and not loop.bound_outside("threadIdx"):
            for axis in remedies.free_axes(loop, "blockIdx")[:1]:
                yield from remedies.narrowing(case, loop, room, axis)
        yield from remedies.narrowing(case, loop, room)


RULE = Rule("too-many-threads", "error", check)
