"""The factors of a schedule's splits, each known by the loop whose extent it is."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tvm_explorer import words
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.errors import ExplorerError, StepRefused
from tvm_explorer.schedule.steps import Loop, Steps
from tvm_explorer.tuning.candidates import Point


@dataclass(frozen=True)
class Factor:
    loop: Loop
    step: int
    position: int
    value: int


def factors_of(case: Case) -> dict[str, Factor]:
    """By the loop's name, as "i_1" or, where splits share that, "C.i_1"."""
    factors = [
        Factor(loop, move.index, position, value)
        for move in case.replay.moves
        if move.step.primitive == "split"
        for position, (loop, value) in enumerate(
            zip(move.after.made(), move.step.get("factors"), strict=True)
        )
        if isinstance(loop, Loop) and isinstance(value, int)
    ]
    names = [factor.loop.name for factor in factors]
    return {
        name if names.count(name) == 1 else _full_name(factor): factor
        for name, factor in zip(names, factors, strict=True)
    }


def sweep_points(case: Case, ranges: Mapping[str, Sequence[int]]) -> list[Point]:
    """One for each combination. A name such as "i_1, j_1" gives several factors the same value."""
    known = factors_of(case)
    groups = [[_find(name.strip(), known) for name in names.split(",")] for names in ranges]
    named = {factor for group in groups for factor in group}
    for group in groups:
        group += [other for other in _on_same_threads(case, group, known) if other not in named]
    points = []
    for values in itertools.product(*ranges.values()):
        setting = dict(zip(ranges, values, strict=True))
        changes = {f: value for group, value in zip(groups, values, strict=True) for f in group}
        try:
            points.append(Point(setting, _with_factors(case, changes)))
        except StepRefused as refusal:
            points.append(Point(setting, case.steps, str(refusal)))
    return points


def _full_name(factor: Factor) -> str:
    return f"{factor.loop.stage}.{factor.loop.name}"


def _find(name: str, known: Mapping[str, Factor]) -> Factor:
    if not known:
        raise ExplorerError("There is no factor to sweep; split a loop first.")
    factor = known.get(name) or {_full_name(it): it for it in known.values()}.get(name)
    if factor is None:
        raise ExplorerError(words.unknown("factor", name, list(known)))
    return factor


def _on_same_threads(case: Case, group: list[Factor], known: Mapping[str, Factor]) -> list[Factor]:
    """A kernel's loops on one thread axis must keep one extent, as a cooperative fetch's do."""

    def axis_of(factor: Factor) -> object:
        loop = case.nest.loop(factor.loop) if factor.loop in case.nest else None
        if loop is None or not (loop.thread or "").startswith("threadIdx"):
            return factor
        return loop.kernel_loop or loop, loop.thread, factor.value

    axes = set(map(axis_of, group))
    return [factor for factor in known.values() if axis_of(factor) in axes]


def _with_factors(case: Case, changes: Mapping[Factor, int]) -> Steps:
    draft = case.draft()
    for index in sorted({factor.step for factor in changes}):
        changed = {f.position: value for f, value in changes.items() if f.step == index}
        factors = [changed.get(*pair) for pair in enumerate(case.steps[index].get("factors"))]
        free = [position for position in range(len(factors)) if position not in changed]
        if free and None not in factors:  # Another must give way.
            factors[free[0]] = None
        draft.change(index, factors=factors)
    return draft.steps
