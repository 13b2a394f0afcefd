"""The common shape of a problem that comes straight from the access analysis."""

from collections.abc import Iterable

from tvm_explorer.diagnostics.accesses.findings import Finding
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy


def from_finding(
    case: Case,
    finding: Finding,
    headline: str,
    remedies: Iterable[Remedy] = (),
    advice: str | None = None,
) -> Problem:
    """`headline` may use {stage} and {buffer}. The loops marked are those on the axes involved."""
    stages = case.stages_in(finding)
    loops = [loop for s in stages for loop in s.outer_loops if loop.thread in finding.axes]
    named = headline.format(
        stage=stages[0] if stages else "The function", buffer=finding.buffer or "a buffer"
    )
    message = f"{named}: {finding.witness}."
    return Problem(message, stages, loops, finding.buffer, remedies=remedies, advice=advice)
