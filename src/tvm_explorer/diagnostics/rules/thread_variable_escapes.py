"""A pass moves a thread's index out of its kernel.

An unrolled or virtual-thread loop outside the bound loops stays on the host and copies the launch.
A later pass lifts what the copies share, thread index and all, out of them. TVM then reports
`threadIdx.x` as a missing argument, though none is missing.

```python
X = te.placeholder((64, 14), name="X")
Y = te.compute((14, 64), lambda h, c: X[c, h], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
h, c = sch.get_loops("Y")
sch.unroll(sch.split(h, [None, 7])[0])
sch.bind(c, "threadIdx.x")
target = "opencl -device=mali"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.diagnostics.undefined import UNDEFINED_PHRASES, pass_that_frees, undefined_names
from tvm_explorer.schedule.tree import LoopNode


def suspect(case: Case) -> Iterator[Problem]:
    named = undefined_names(case)
    for bound in case.launch_loops:
        name = str(bound.thread).replace(".", "_")
        outside = (bound.kernel_loop or bound).outer_loops
        copying = [loop for loop in outside if loop.kind != "serial"]
        if name in named and copying:
            loop = copying[0]
            yield Problem(
                f"Loop {loop} is {'a virtual thread' if loop.thread else loop.kind} outside the"
                f" kernel, so the launch is copied, and {pass_that_frees(case, name)} lifts"
                f" {bound.thread} (loop {bound}) out of the copies. No argument is missing.",
                bound.stages_below,
                [loop, bound],
                remedies=_remedies(case, loop, bound),
            )
            return


def _remedies(case: Case, loop: LoopNode, bound: LoopNode) -> Iterator[Remedy]:
    yield from remedies.as_blocks(case, loop)
    yield remedies.moving(loop, bound)
    yield from remedies.unmarking(case, loop)


RULE = Rule("thread-variable-escapes", "error", suspect=suspect, phrases=UNDEFINED_PHRASES)
