"""What a search and its caller tell each other, as plain values that need no TVM."""

from dataclasses import dataclass

from tvm_explorer.schedule.steps import Steps


@dataclass(frozen=True)
class Candidate:
    steps: Steps
    trace: str
    """MetaSchedule's own record of it, with the decisions that it mutates."""


@dataclass(frozen=True)
class Outcome:
    trace: str
    seconds: float | None
    """None if it was discarded, was wrong or did not finish."""


@dataclass(frozen=True)
class Point:
    """One combination of a sweep."""

    factors: dict[str, int]
    steps: Steps
    refusal: str | None = None
