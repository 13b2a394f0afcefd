"""A classic TE schedule as plain values: what each stage declares, in no order of execution."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Axis(NamedTuple):
    name: str
    key: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Call:
    """A call on a stage, with the axes that it takes and those that it makes."""

    method: str
    line: int | None
    axes: tuple[Axis, ...] = ()
    made: tuple[Axis, ...] = ()
    value: Any = None


@dataclass(frozen=True)
class Root:
    """A stage as the unscheduled function has it."""

    stage: int
    axes: tuple[Axis, ...]
    blocks: int


@dataclass(frozen=True)
class CacheRead:
    stage: int
    axes: tuple[Axis, ...]
    source: int
    output: int
    readers: tuple[int, ...]
    scope: str
    line: int | None


@dataclass(frozen=True)
class CacheWrite:
    """The new stage takes over the computation, and `source` becomes the copy."""

    stage: int
    axes: tuple[Axis, ...]
    source: int
    source_axes: tuple[Axis, ...]
    scope: str
    line: int | None


@dataclass(frozen=True)
class Factoring:
    """The new stage holds the partial results, and `source` combines them."""

    stage: int
    source: int
    calls: tuple[Call, ...]
    """The splits and fuses that make `axis`."""
    axis: Axis
    position: int
    source_axes: tuple[Axis, ...]
    """The new axes of `source`, its reduction's last."""
    line: int | None


Derivation = CacheRead | CacheWrite | Factoring


@dataclass(frozen=True)
class DeclaredStage:
    number: int
    name: str
    axes: tuple[Axis, ...]
    reductions: tuple[Axis, ...]
    reshapes: tuple[Call, ...]
    """Splits, fuses and reorders."""
    marks: tuple[Call, ...]
    """How the resulting loops run."""
    storage: tuple[Call, ...]
    place: Call | None
    """`compute_inline`, or `compute_at` with the other stage's number as its value."""


@dataclass(frozen=True)
class Declared:
    roots: tuple[Root, ...]
    parameters: dict[int, int]
    """Each placeholder's position among the function's parameters."""
    derivations: tuple[Derivation, ...]
    stages: tuple[DeclaredStage, ...]
    """Producers first."""
    refused: tuple[Call, ...] = ()
    """Calls that classic TVM refused too, each with the reason as its value."""
