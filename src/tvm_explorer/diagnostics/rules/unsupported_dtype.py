"""A buffer or a value has a type that the target lacks.

Another type would change the values, so this rule gives advice and no fix.

```python
X = te.placeholder((64,), "float64", name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.add(X, X)]))
sch.bind(sch.get_loops("T_add")[0], "threadIdx.x")
target = "metal"
```
"""

from collections.abc import Iterator

import tvm
from tvm import tirx

from tvm_explorer import words
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.schedule import ir


def check(case: Case) -> Iterator[Problem]:
    lacking = case.target.limits.unsupported_dtypes
    for kernel in case.kernels if lacking else ():
        stages = case.stages_of(kernel)
        buffers = [buffer for stage in stages for buffer in (*stage.reads, *stage.writes)]
        values = ir.collect(kernel.func.body, tvm.ir.TensorLoad, tirx.Cast, tirx.FloatImm)
        stored = [store.value for store in ir.collect(kernel.func.body, tirx.BufferStore)]
        used = {str(value.ty).partition("x")[0] for value in (*values, *stored)} & lacking
        if case.target.kind == "webgpu":  # WGSL has truth values, but cannot store them.
            used |= {str(buffer.dtype) for buffer in buffers if buffer.scope() == "global"} & {
                "bool"
            }
        for dtype in sorted(used):
            names = list(dict.fromkeys(str(b.name) for b in buffers if str(b.dtype) == dtype))
            what = words.listed(names) if names else f"A value or index in {words.listed(stages)}"
            yield Problem(
                f"{what} {'are' if names[1:] else 'is'} {dtype}, which {case.target} lacks.",
                stages,
                buffer=names[0] if names else None,
                advice=f"Use {'float32' if 'float' in dtype else 'int32'}, or another target.",
            )


RULE = Rule("unsupported-dtype", "error", check, phrases=("Cannot convert type", "support"))
