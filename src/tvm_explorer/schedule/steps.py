"""Steps and the names in them, as plain values that need no TVM."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Stage:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Loop:
    """A loop, named at its birth after the stage that it was made for. The name never changes."""

    stage: str
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Code:
    """An argument that only Python can spell, such as an index map. TVM printed it."""

    source: str

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class Step:
    """One call of a `Schedule` method, or one edit of the function, with its arguments by name."""

    primitive: str
    arguments: tuple[tuple[str, Any], ...]
    label: str = field(default="", compare=False)
    line: int | None = field(default=None, compare=False)

    @cached_property
    def digest(self) -> str:
        """Equal for equal steps, in any process."""
        return hashlib.sha256(repr((self.primitive, self.arguments)).encode()).hexdigest()[:24]

    def __hash__(self) -> int:
        return hash(self.digest)

    def get(self, name: str, default: Any = None) -> Any:
        return dict(self.arguments).get(name, default)

    def names(self) -> Iterator[Loop | Stage]:
        """The loops and stages that it takes."""
        for _, value in self.arguments:
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Loop | Stage):
                    yield item


Steps = tuple[Step, ...]

UNREPEATABLE = "unrepeatable"
"""Stands in for a refused call that cannot be made again, and holds TVM's `error`."""
