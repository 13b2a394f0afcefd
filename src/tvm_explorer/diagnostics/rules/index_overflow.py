"""An index or a loop's extent does not fit in 32 bits.

TE makes shapes 32 bits wide unless told otherwise. Past 2³¹ elements, a fused loop's extent wraps
around without a word.

```python
X = te.placeholder((65537, 65536), "int8", name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
blocks, threads = sch.split(sch.fuse(*sch.get_loops("Y")), [None, 256])
sch.bind(blocks, "blockIdx.x")
sch.bind(threads, "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

import math
from collections.abc import Iterator

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding

_INT32_MAX = 2**31 - 1
_WIDEN = remedies.one_step("Use 64-bit indices", "widen_indices")


def suspect(case: Case) -> Iterator[Problem]:
    for move in case.replay.moves:
        if move.step.primitive == "fuse":
            loops = [move.before.nest.loop(ref) for ref in move.step.get("loops")]
            turns = math.prod(loop.extent or 1 for loop in loops)
            if turns > _INT32_MAX and all(str(loop.var.ty) == "int32" for loop in loops):
                (fused,) = move.after.made()
                stages = [
                    case.nest.stage(s.ref) for s in loops[0].stages_below if s.ref in case.nest
                ]
                parts = [n for s in stages for n in s.outer_loops if n.name.startswith(fused.name)]
                message = (
                    f"Fusing {words.listed(loops)} gives {turns:,} iterations, too many for int32."
                )
                yield Problem(message, stages, parts, step=move.index, remedies=[_WIDEN])


def explain(case: Case, finding: Finding) -> Problem:
    return from_finding(case, finding, "An index of {stage} overflows", [_WIDEN])


RULE = Rule(
    "index-overflow",
    "error",
    suspect=suspect,
    explain=explain,
    phrases=("exceeds maximum of int32", "value < 1LL"),
    kinds=(Kind.INDEX_OVERFLOW,),
)
