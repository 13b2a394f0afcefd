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

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.lowering.size_limits import MAX_NESTED_DIVISIONS, find_oversize, nested_divisions
from tvm_explorer.schedule.tree import LoopNode


def check(case: Case) -> Iterator[Problem]:
    if (oversize := case.oversize) and not oversize.is_symbolic:
        step = next((m.index for m in case.replay.moves if find_oversize(m.after.nest)), None)
        own = _remedies(case, oversize.loops)
        yield Problem(oversize.message, [oversize.stage], oversize.loops, step=step, remedies=own)


def _remedies(case: Case, loops: list[LoopNode]) -> Iterator[Remedy]:
    if nested_divisions(case.nest) > MAX_NESTED_DIVISIONS:
        tangling = [m.index for m in case.replay.moves if nested_divisions(m.after.nest) > 1]
        yield from (remedies.removal(case, index) for index in tangling[:1])
        return
    marked = [move.index for loop in loops for move in case.moves_on(loop.ref, "unroll", "bind")]
    yield Remedy(f"Leave {words.listed(loops)} serial", lambda draft: draft.remove(marked))


RULE = Rule("too-large", "error", check, needs_lowering=False)
