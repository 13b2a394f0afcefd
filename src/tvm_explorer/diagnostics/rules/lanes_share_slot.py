"""A stage is computed inside a vectorized loop, and all lanes store to one place.

`compute_at` shrinks a buffer to what one iteration needs. Vectorizing that loop runs all its
iterations at once, and TVM does not widen the buffer again.

```python
X = te.placeholder((8, 32), name="X")
Y = te.compute((32, 8), lambda i, j: X[j, i], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
i, j = sch.get_loops("Y")
sch.bind(i, "blockIdx.x")
_, lanes = sch.split(j, [None, 4])
sch.compute_at(sch.cache_read("Y", 0, "local"), lanes)
sch.vectorize(lanes)
target = "opencl"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import WRONG_VALUES, Problem, Rule


def suspect(case: Case) -> Iterator[Problem]:
    for loop in case.nest.loops:
        inside = loop.stages_below if loop.kind == "vectorized" else []
        for stage in inside:
            readers = case.nest.consumers(stage)
            if readers and set(readers) <= set(inside) and not case.nest.is_output(stage):
                name = str(stage.writes[0].name)
                moved = stage if stage is not loop.owner else readers[0]
                outside = [
                    r for at in loop.outer_loops[-1:] for r in remedies.reattaching(case, moved, at)
                ]
                yield Problem(
                    f"{stage} is inside vectorized loop {loop}, whose lanes share one {name}.",
                    [stage, *readers],
                    [loop],
                    name,
                    remedies=[*outside, *remedies.unmarking(case, loop)],
                )


RULE = Rule("lanes-share-slot", "error", suspect=suspect, kinds=WRONG_VALUES)
