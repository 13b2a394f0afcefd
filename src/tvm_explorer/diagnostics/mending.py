"""Tries remedies, and keeps those that remove their problem and add no error."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tvm_explorer import words
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Remedy, Report
from tvm_explorer.diagnostics.undoing import undoing_remedies
from tvm_explorer.diagnostics.verdict import is_decided, verdict
from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule.steps import Steps
from tvm_explorer.workers import report_progress, stop_if_cancelled

MOST_FIXES = 3
_FOLLOW_UPS = 3
_MEND_ALL_S = 60.0


class Budget:
    def __init__(self, seconds: float, trials: float = math.inf) -> None:
        self._deadline = time.monotonic() + seconds
        self._trials = trials

    def part(self, trials: int) -> "Budget":
        """The time that is left, for a search of its own."""
        return Budget(self._deadline - time.monotonic(), trials)

    def spend(self) -> bool:
        stop_if_cancelled()
        self._trials -= 1
        return self._trials >= 0 and time.monotonic() < self._deadline


@dataclass(frozen=True)
class Attempt:
    labels: tuple[str, ...]
    start: Case
    case: Case

    @property
    def lost(self) -> int:
        """How many steps it takes out. One that only gets other arguments is kept."""
        before, after = (Counter(s.primitive for s in c.steps) for c in (self.start, self.case))
        return (before - after).total()

    def is_undone_by(self, follow_up: "Attempt") -> bool:
        return not set(self.case.steps) - set(self.start.steps) <= set(follow_up.case.steps)

    @property
    def label(self) -> str:
        first, *rest = self.labels
        return ", then ".join([first, *(label[0].lower() + label[1:] for label in rest)])


def fixes_for(case: Case, report: Report, budget: Budget, most: int = MOST_FIXES) -> list[Attempt]:
    """Those that keep the most steps come first."""
    return _search(case, report, _errors(case), budget, _FOLLOW_UPS, most)


def mend_all(case: Case) -> Steps:
    """Apply fixes until no error is left, or none of the errors has one."""
    whole = Budget(_MEND_ALL_S)
    while errors := _errors(case):
        searches = (fixes_for(case, error, whole.part(400), most=1) for error in errors)
        if not (fixes := next(filter(None, searches), None)):
            break
        case = fixes[0].case
        report_progress(case.steps)
    return case.steps


def _errors(case: Case) -> list[Report]:
    return [report for report in verdict(case) if report.is_error]


def _hides(report: Report, case: Case) -> bool:
    """A fault that the analysis found is not mended by a schedule that it cannot judge."""
    return report.is_finding and not is_decided(case)


def _search(
    case: Case, report: Report, known: list[Report], budget: Budget, depth: int, most: int
) -> list[Attempt]:
    found: dict[str, Attempt] = {}

    def consider(attempt: Attempt) -> None:
        finished = _finished(attempt, report, known, budget, depth)
        if finished and all(fix.case.steps != finished.case.steps for fix in found.values()):
            found.setdefault(finished.label, finished)

    for attempt in _attempts(case, report.remedies):
        if sum(not fix.lost for fix in found.values()) >= most or not budget.spend():
            break
        consider(attempt)
    if report.is_error and not any(fix.lost <= 1 for fix in found.values()):
        undoings = _attempts(case, undoing_remedies(case, report.problem))
        for attempt in sorted(undoings, key=lambda attempt: attempt.lost):
            if any(fix.lost <= attempt.lost for fix in found.values()) or not budget.spend():
                break
            consider(attempt)
    return sorted(found.values(), key=lambda fix: fix.lost)[:most]


def _finished(
    attempt: Attempt, report: Report, known: list[Report], budget: Budget, depth: int
) -> Attempt | None:
    """The attempt, with follow-ups for the errors that it uncovers, if that makes it a fix."""
    if report.is_among(verdict(attempt.case)) or _hides(report, attempt.case):
        return None
    others = [other for other in known if other is not report]
    added = [other for other in _errors(attempt.case) if not other.is_among(others)]
    if not added:
        return attempt
    if depth == 0:
        return None
    tolerated = [*others, *added[1:]]
    for follow_up in _search(attempt.case, added[0], tolerated, budget, depth - 1, most=1):
        if not attempt.is_undone_by(follow_up):
            longer = Attempt((*attempt.labels, *follow_up.labels), attempt.start, follow_up.case)
            return _finished(longer, report, known, budget, depth - (len(added) == 1))
    return None


def _attempts(case: Case, remedies: Iterable[Remedy]) -> Iterator[Attempt]:
    """Later steps that a remedy leaves without their loops go with it."""
    stranded = {case.steps[index] for index in case.replay.refusals}
    for remedy in remedies:
        draft = case.draft()
        try:
            remedy.take(draft)
        except StepRefused:
            continue
        refusals = case.replayer.replay(draft.steps).refusals
        dropped = [index for index in refusals if draft.steps[index] not in stranded]
        draft.remove(dropped)
        label = remedy.label
        if dropped:
            label += f" (and drop {words.counted(len(dropped), 'later step')})"
        if draft.steps != case.steps:
            yield Attempt((label,), case, case.with_steps(draft.steps))
