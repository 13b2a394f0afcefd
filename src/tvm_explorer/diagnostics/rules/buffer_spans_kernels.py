"""A shared or local buffer is written in one kernel and read in another.

On-chip memory lives only as long as a kernel, so TVM quietly puts the buffer in global memory. The
values are right, and the cache only costs time. It usually lacks a `compute_at`.

```python
X = te.placeholder((256,), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, topi.exp(X)]))
sch.bind(sch.get_loops("compute")[0], "threadIdx.x")
sch.bind(sch.get_loops(sch.cache_read("compute", 0, "shared"))[0], "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.schedule.primitives.arguments import BLOCK_AXES
from tvm_explorer.schedule.tree import StageNode


def check(case: Case) -> Iterator[Problem]:
    for stage in case.nest.stages if case.target.is_gpu else ():
        if stage.scope == "global" or stage.kernel_loop is None:
            continue
        readers = [
            r for r in case.nest.consumers(stage) if r.kernel_loop not in (None, stage.kernel_loop)
        ]
        if readers:
            name = str(stage.writes[0].name)
            yield Problem(
                f"{name} is {stage.scope}, but {readers[0]} reads it in another kernel, so it ends"
                " up in global memory.",
                [stage, readers[0]],
                buffer=name,
                remedies=_remedies(case, stage, readers[0]),
            )


def _remedies(case: Case, writer: StageNode, reader: StageNode) -> Iterator[Remedy]:
    for moved, host in ((writer, reader), (reader, writer)):
        launches = [loop for loop in host.outer_loops if loop.is_launch]
        blocks = [loop for loop in launches if loop.thread in BLOCK_AXES]
        place = (blocks if writer.scope.startswith("shared") and blocks else launches)[-1]
        yield from remedies.reattaching(case, moved, place)


RULE = Rule("buffer-spans-kernels", "warning", check, needs_lowering=False)
