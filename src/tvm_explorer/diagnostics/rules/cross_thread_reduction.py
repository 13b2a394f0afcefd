"""TVM refuses or miscompiles a reduction whose loop is bound to threads.

It combines the threads' parts correctly only if the reduction loops are innermost, hold nothing
after the reduction, are not fused with spatial loops, and lie in a kernel that needs no tail guard.
The reduction must also still have its initial value, which `decompose_reduction` takes away.

```python
X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), "k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
i, k = sch.get_loops("Y")
blocks, rows = sch.split(i, [None, 4])
sch.reorder(k, rows)
sch.bind(blocks, "blockIdx.x")
sch.bind(k, "threadIdx.x")
target = "nvidia/nvidia-a100"
```
"""

from collections.abc import Iterator

from tvm import tirx

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import WRONG_VALUES, Problem, Remedy, Rule
from tvm_explorer.diagnostics.undefined import UNDEFINED_PHRASES
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.primitives.arguments import THREAD_AXES
from tvm_explorer.schedule.tree import LoopNode, StageNode

_PHRASES = (
    "Cross-thread reduction",
    "cross-thread reduction",
    "load_remap_",
    "is_zero(index)",
    *UNDEFINED_PHRASES,
)


def suspect(case: Case) -> Iterator[Problem]:
    found = []
    for stage in case.nest.stages:
        reducing = [
            loop
            for loop in stage.outer_loops
            if any(axis.reduces and ir.identity(loop.var) in axis.uses for axis in stage.axes)
        ]
        bound = next((loop for loop in reducing if loop.thread in THREAD_AXES), None)
        if bound is not None:
            found.append((stage, bound, _cause(case, stage, reducing, bound)))
    explained = [entry for entry in found if entry[2]]
    failure = case.lowering.failure
    is_ours = failure is not None and "ThreadAllreduce" in failure.pass_name
    for stage, bound, cause in explained or (found if is_ours else ()):
        reason, loops, own = cause or ("TVM cannot place the combined result here", [], [])
        yield Problem(
            f"Reduction loop {bound} of {stage} is bound to {bound.thread}, but {reason}.",
            [stage],
            [bound, *loops],
            remedies=[*own, *remedies.unmarking(case, bound)],
        )


def _cause(
    case: Case, stage: StageNode, reducing: list[LoopNode], bound: LoopNode
) -> tuple[str, list[LoopNode], list[Remedy]] | None:
    first, loops = reducing[0], stage.outer_loops
    if stage.block.init is None:
        steps = [m.index for m in case.replay.moves if m.step.primitive == "decompose_reduction"]
        undo = [remedies.removal(case, index) for index in steps]
        return "without its initial value TVM lets the threads race instead of combining", [], undo
    if mixed := [loop for loop in reducing if _also_spatial(stage, loop)]:
        return f"{mixed[0]} also runs over the outputs, whose sums get mixed up", mixed, []
    if inside := [loop for loop in loops[loops.index(first) :] if loop not in reducing]:
        order = [loop.ref for loop in (*inside, *reducing)]
        label = f"Move {words.listed(inside)} outside {first}"
        move = remedies.one_step(label, "reorder", *order)
        return f"spatial loop {inside[0]} lies inside the reduction", inside, [move]
    if after := first.stages_below[first.stages_below.index(stage) + 1 :]:
        places = first.outer_loops[-1:]
        moves = [r for place in places for r in remedies.reattaching(case, after[0], place)]
        return (
            f"{words.listed(after)} follows it inside {first}, before the sum is whole",
            [],
            moves,
        )
    if copying := [
        loop
        for loop in loops
        if loop.kind == "vectorized" or loop in stage.bound_outside("vthread")
    ]:
        what = "virtual threads" if copying[0].thread else "lanes"
        serial = list(remedies.unmarking(case, copying[0]))
        return f"the {what} of {copying[0]} would share its one result", copying, serial
    if stage.kernel_loop in reducing and first.outer_loops and not first.kernel_loop:
        outer = first.outer_loops[0]
        blocks = list(remedies.rebinding(case, outer, "blockIdx.x"))
        return f"{outer} runs on the host, which gives all threads one partial sum", [outer], blocks
    if not isinstance(stage.stmt.predicate, tirx.IntImm):
        spatial = [loop for loop in loops if loop not in reducing]
        guarded = set(map(ir.identity, ir.variables(stage.stmt.predicate)))
        if tails := [loop for loop in spatial if ir.identity(loop.var) in guarded]:
            even = list(remedies.even_splits(case, tails))
            return f"TVM stores the result without the tail guard of {tails[-1]}", tails, even
    return None


def _also_spatial(stage: StageNode, loop: LoopNode) -> bool:
    return any(not axis.reduces and ir.identity(loop.var) in axis.uses for axis in stage.axes)


RULE = Rule(
    "cross-thread-reduction", "error", suspect=suspect, phrases=_PHRASES, kinds=WRONG_VALUES
)
