"""Remedies for any error: soften or take out a step that shaped its stages."""

from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.remedies import even_splits, removal
from tvm_explorer.diagnostics.rule import Problem, Remedy
from tvm_explorer.schedule.steps import Loop, Stage


def undoing_remedies(case: Case, problem: Problem) -> Iterator[Remedy]:
    """The likeliest first: the step at fault, then the latest steps in the same loop nest."""
    stages = list(problem.stages) or case.nest.stages
    roots = {stage.root for stage in stages}
    nearby = [*stages, *(stage for root in roots for stage in root.stages_below)]
    names = {stage.name.removesuffix("_update") for stage in nearby} | {s.name for s in nearby}
    names |= {loop.ref.stage for stage in nearby for loop in stage.outer_loops}

    def owner(ref: Loop | Stage) -> str:
        return ref.stage if isinstance(ref, Loop) else ref.name

    def distance(index: int) -> tuple[bool, bool, int]:
        is_near = any(owner(ref) in names for ref in case.steps[index].names())
        return index != problem.step, not is_near, -index

    yield from even_splits(case, [loop for stage in stages for loop in stage.outer_loops])
    for index in sorted((move.index for move in case.replay.moves), key=distance):
        yield removal(case, index)
