"""A shared or local buffer has no constant, positive size.

On-chip memory is laid out when the kernel is compiled. Compute the stage further in, where it
needs a fixed part. For a tile of a symbolic loop that has a tail guard, TVM may still come up with
2147483647 elements, or a negative number; `pad_einsum` removes the guard.

```python
n = te.var("n")
X = te.placeholder((32, n), name="X")
k = te.reduce_axis((0, n), "k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
i, _ = sch.get_loops("Y")
sch.bind(i, "threadIdx.x")
sch.compute_at(sch.cache_read("Y", 0, "local"), i)
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.tiles import smaller_tiles
from tvm_explorer.schedule import ir


def check(case: Case) -> Iterator[Problem]:
    for kernel in case.kernels:
        for allocation in kernel.allocations:
            size = allocation.bytes
            is_constant = all(ir.constant(extent) for extent in allocation.buffer.shape)
            # Metal's generator makes do with an upper bound.
            is_usable = (
                size is not None and size > 0 and (is_constant or case.target.kind == "metal")
            )
            if allocation.scope not in ("global", "shared.dyn") and not is_usable:
                stages = case.writers_of(allocation.name)[:1]
                shape = "×".join(map(ir.text, allocation.buffer.shape))
                if is_constant and size is None:
                    shape += ", because TVM finds no bound for a tile of a symbolic loop"
                yield Problem(
                    f"{allocation.name} is {allocation.scope}, which needs a constant, positive"
                    f" size, but its size is {shape}.",
                    stages,
                    [loop for stage in stages for loop in stage.own_loops if loop.extent is None],
                    allocation.name,
                    remedies=[remedy for stage in stages for remedy in smaller_tiles(case, stage)],
                )


RULE = Rule(
    "symbolic-buffer-size", "error", check, phrases=("constant size", "compile-time upper bound")
)
