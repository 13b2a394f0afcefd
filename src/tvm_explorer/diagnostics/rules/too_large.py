"""TVM would need minutes, or more memory than there is, to lower this schedule.

Unrolling and repeated rounds of split and fuse multiply the work. The limits are in
[the manual](../limits.md). The same rule reports a schedule on which TVM crashes.

```python
X = te.placeholder((4096, 4096), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
for loop in sch.get_loops("compute"):
    sch.unroll(loop)
target = "llvm"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.lowering.size_limits import find_oversize


def check(case: Case) -> Iterator[Problem]:
    if oversize := case.oversize:
        step = next((m.index for m in case.replay.moves if find_oversize(m.after.nest)), None)
        narrower = [r for loop in oversize.loops for r in remedies.narrowing(case, loop, 4)]
        serial = [r for loop in oversize.loops for r in remedies.unmarking(case, loop)]
        yield Problem(
            oversize.message,
            [oversize.stage],
            oversize.loops,
            step=step,
            remedies=narrower[:1] + serial,
        )


RULE = Rule("too-large", "error", check, needs_lowering=False)
