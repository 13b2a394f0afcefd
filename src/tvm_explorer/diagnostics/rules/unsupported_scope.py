"""A buffer is in a kind of memory that does not work on the target.

Only CUDA has `shared.dyn`. Metal refuses it; for OpenCL and WebGPU, TVM drops its barriers.

```python
X = te.placeholder((64,), name="X")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, te.compute((64,), lambda i: X[63 - i], name="Y")]))
(i,) = sch.get_loops("Y")
sch.bind(i, "threadIdx.x")
copy = sch.cache_read("Y", 0, "shared.dyn")
sch.compute_at(copy, i)
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = "metal"
```
"""

from collections.abc import Iterator

from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.accesses.findings import Finding, Kind
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule
from tvm_explorer.diagnostics.wording import from_finding


def suspect(case: Case) -> Iterator[Problem]:
    usual = (
        "global",
        "shared",
        "local",
        *["shared.dyn"] * bool(case.target.limits.dynamic_shared_bytes),
    )
    for stage in case.nest.stages:
        is_fragment = case.target.kind == "cuda" and stage.scope.startswith(("wmma", "warp", "m16"))
        if stage.scope not in usual and not is_fragment:
            name = str(stage.writes[0].name)
            scope = "shared" if stage.scope.startswith("shared") else "local"
            yield Problem(
                f"{name} is {stage.scope}, which does not work on {case.target.kind}.",
                [stage, *case.nest.consumers(stage)],
                buffer=name,
                remedies=[remedies.rescoping(case, stage, scope)],
            )


def explain(case: Case, finding: Finding) -> Problem:
    return from_finding(case, finding, "TVM drops a barrier that {buffer} needs")


RULE = Rule(
    "unsupported-scope",
    "error",
    suspect=suspect,
    explain=explain,
    phrases=("scope", "shared.dyn"),
    kinds=(Kind.MISSING_BARRIER,),
)
