"""From a verdict to diagnostics: which step brought each problem in, and which fixes work."""

from collections.abc import Callable
from dataclasses import replace

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.diagnostic import Diagnostic, Fix
from tvm_explorer.diagnostics.mending import Budget, fixes_for
from tvm_explorer.diagnostics.rule import Report
from tvm_explorer.diagnostics.verdict import verdict

_BLAME_S, _FIXES_S = 10.0, 20.0
_TRIALS_A_PROBLEM = 80


def diagnose(case: Case, on_progress: Callable[[list[Diagnostic]], None]) -> list[Diagnostic]:
    """`on_progress` gets the verdict at once, and again as steps and fixes are added to it."""
    reports = verdict(case)
    diagnostics = [report.diagnostic(case) for report in reports]
    if not reports:
        return diagnostics
    on_progress(list(diagnostics))
    budget = Budget(_BLAME_S)
    for number, report in enumerate(reports):
        if report.problem.step is None and report.rule.name != "unproved":
            diagnostics[number] = report.diagnostic(case, _first_step_with(case, report, budget))
    whole = Budget(_FIXES_S)
    for number, report in enumerate(reports):
        on_progress(list(diagnostics))
        found = fixes_for(case, report, whole.part(_TRIALS_A_PROBLEM))
        fixes = tuple(Fix(attempt.label, attempt.case.steps) for attempt in found)
        diagnostics[number] = replace(diagnostics[number], fixes=fixes)
    return diagnostics


def compare(before: Case, after: Case) -> dict[str, list[str]]:
    """The messages of the errors that going from one to the other adds and clears."""
    old, new = ([r for r in verdict(case) if r.is_error] for case in (before, after))
    return {
        "adds": [report.problem.message for report in new if not report.is_among(old)],
        "clears": [report.problem.message for report in old if not report.is_among(new)],
    }


def step_at_fault(case: Case, report: Report) -> int | None:
    known = report.problem.step
    return _first_step_with(case, report, Budget(_BLAME_S)) if known is None else known


def _first_step_with(case: Case, report: Report, budget: Budget) -> int | None:
    """A step after which the problem is there and before which it is not."""

    def is_there(count: int) -> bool:
        return report.is_among(verdict(case.with_steps(case.steps[:count])))

    # Steps back in growing strides, because the culprit is most often the last click.
    with_it, stride = len(case.steps), 1
    without = None
    while with_it > 0 and (without is None or without + 1 < with_it):
        if not budget.spend():
            return None
        count = max(with_it - stride, 0) if without is None else (without + with_it) // 2
        if is_there(count):
            with_it, stride = count, stride * 2
        else:
            without = count
    return without
