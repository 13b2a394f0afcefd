"""TVM emits scalar code for a vectorized loop. The values are right.

It gives up on a loop whose body has a condition that differs between lanes, such as the tail guard
of a split.

```python
X = te.placeholder((250,), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
threads, lanes = sch.split(sch.get_loops("compute")[0], [None, 4])
sch.bind(threads, "threadIdx.x")
sch.vectorize(lanes)
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

import tvm
from tvm import tirx

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.lowering.origins import stage_number
from tvm_explorer.schedule import ir


def check(case: Case) -> Iterator[Problem]:
    loops = [loop for loop in case.nest.loops if loop.kind == "vectorized" and loop.extent != 1]
    if not loops or case.lowering.failure:
        return
    stores = ir.collect(case.last_function.body, tirx.BufferStore)
    vectors = {stage_number(s) for s in stores if tvm.DataType(str(s.value.ty)).lanes > 1}
    for loop in loops:
        stages = loop.stages_below
        if stages and not any(case.stage_numbers[stage] in vectors for stage in stages):
            guarded = any(not isinstance(stage.stmt.predicate, tirx.IntImm) for stage in stages)
            cause = "the guard of a split's tail" if guarded else "a condition or call in its body"
            yield Problem(
                f"Vectorizing {loop} has no effect: {cause} makes TVM emit scalar code.",
                stages,
                [loop],
                step=case.step_on(loop.ref, "vectorize"),
                remedies=[*remedies.even_splits(case, [loop]), *remedies.unmarking(case, loop)],
            )


RULE = Rule("vectorize-dropped", "warning", check)
