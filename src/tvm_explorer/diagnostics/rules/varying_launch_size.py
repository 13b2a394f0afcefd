"""A bound loop's extent depends on another loop of its kernel.

A launch has one size for all its blocks. After `compute_at`, a stage's loops may be longer in some
iterations than in others, as when a fused tile straddles rows.

```python
X = te.placeholder((11, 18), name="X")
Y = te.compute((18, 11), lambda i, j: X[j, i], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
blocks, _ = sch.split(sch.fuse(*sch.get_loops("Y")), [None, 16])
sch.bind(blocks, "blockIdx.x")
copy = sch.cache_read("Y", 0, "shared")
sch.compute_at(copy, blocks)
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = "opencl"
```
"""

from collections.abc import Iterator

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.bindings import SAME_EXTENT
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.undefined import UNDEFINED_PHRASES
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.primitives.recipes import block_shape


def suspect(case: Case) -> Iterator[Problem]:
    for loop in case.launch_loops:
        used = set(map(ir.identity, ir.variables(loop.stmt.extent)))
        inside = [other for other in loop.outer_loops if other.is_launch or other.kernel_loop]
        if causes := [other for other in inside if ir.identity(other.var) in used]:
            threads = block_shape(loop.owner).get(str(loop.thread), 32) if loop.owner else 32
            yield Problem(
                f"Loop {loop} is bound to {loop.thread}, but its extent, {loop.extent_text},"
                f" changes with {words.listed(causes)} inside the kernel.",
                loop.stages_below,
                [loop, *causes],
                remedies=[
                    *remedies.narrowing(case, loop, threads),
                    *remedies.unmarking(case, loop),
                ],
            )


RULE = Rule(
    "varying-launch-size", "error", suspect=suspect, phrases=(*UNDEFINED_PHRASES, SAME_EXTENT)
)
