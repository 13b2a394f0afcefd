"""A size is used that no argument provides.

TVM reads a symbolic size from an argument's shape only where it can solve for it. From
`below + above + 1` it learns neither part, and says that they "are not passed in as API arguments".

```python
below, above = te.var("below"), te.var("above")
Band = te.placeholder((128, below + above + 1), name="Band")
d = te.reduce_axis((0, below + above + 1), "d")
Y = te.compute((128,), lambda i: te.sum(Band[i, d], axis=d), name="Y")
target = "llvm"
```
"""

from collections.abc import Iterator
from typing import Any

from tvm import tirx

from tvm_explorer import words
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.diagnostics.undefined import UNDEFINED_PHRASES, undefined_names
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.edits import free_variables


def suspect(case: Case) -> Iterator[Problem]:
    named = undefined_names(case)
    free = [var for var in free_variables(case.nest.func) if var.name in named]
    if not free:
        return
    keys, names = set(map(ir.identity, free)), [str(var.name) for var in free]

    def uses(root: Any) -> bool:
        return any(ir.identity(var) in keys for var in ir.variables(root))

    def pass_all(draft: Draft) -> None:
        for name in dict.fromkeys(names):
            draft.do("add_argument", name)

    loops = [loop for loop in case.nest.loops if uses(loop.stmt.extent)]
    stages = [stage for stage in case.nest.stages if uses(stage.stmt)]
    buffers = [p.name for p in case.nest.func.params if tirx.is_buffer_var(p) and uses(p.shape)]
    listed, several = words.listed(names), len(names) > 1
    verb, them = ("are", "them") if several else ("is", "it")
    where = f" from the shape of {words.listed(buffers)}" if buffers else ""
    yield Problem(
        f"{listed} {verb} free: no argument gives {them}, and TVM cannot work {them} out{where}.",
        stages,
        loops,
        str(buffers[0]) if buffers else None,
        remedies=[Remedy(f"Pass {listed} as scalar argument{'s' * several}", pass_all)],
        advice=f"Or write constants in place of {listed}.",
    )


RULE = Rule("free-variable", "error", suspect=suspect, phrases=UNDEFINED_PHRASES)
