"""What is declared about a primitive. The menu, the Python API and the labels all come from it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tvm_explorer.errors import StepRefused

if TYPE_CHECKING:
    from tvm_explorer.schedule.draft import Draft
    from tvm_explorer.schedule.nest import Nest
    from tvm_explorer.schedule.tree import LoopNode, StageNode

Reader = Callable[["Nest", Any, dict[str, Any]], Any]
"""Checks an argument as the user gave it, knowing those before it, and returns its plain value."""

Offer = tuple[str, tuple[Any, ...]]
"""A menu entry's label, and the arguments that it stands for."""


@dataclass(frozen=True)
class Parameter:
    name: str
    """For a `Schedule` method, TVM's name for it."""
    read: Reader
    default: Any = inspect.Parameter.empty
    many: bool = False


@dataclass(frozen=True)
class Primitive:
    name: str
    title: str
    help: str
    parameters: tuple[Parameter, ...]
    label: str = ""
    """A step's label, with its arguments in braces. `{buffer}` is the buffer that it picks."""
    on_loop: Callable[[Draft, LoopNode], Iterable[Offer]] | None = None
    on_stage: Callable[[Draft, StageNode], Iterable[Offer]] | None = None
    typed: str | None = None
    """If the argument after the loop or stage can be typed in the menu, an example of it."""
    editable: str | None = None
    """The argument that can be changed afterwards in the history."""
    hides_refused: bool = False
    recipe: Callable[..., Any] | None = None
    """For a group of steps, the function that takes them on a `Draft`."""

    @cached_property
    def signature(self) -> inspect.Signature:
        named, many = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.VAR_POSITIONAL
        return inspect.Signature(
            [
                inspect.Parameter(p.name, many if p.many else named, default=p.default)
                for p in self.parameters
            ]
        )

    def read(self, nest: Nest, *args: Any, **keywords: Any) -> dict[str, Any]:
        """Plain values for the arguments, by name."""
        try:
            bound = self.signature.bind(*args, **keywords)
        except TypeError as error:
            raise StepRefused(f"{self.name}{self.signature}: {error}.") from None
        bound.apply_defaults()
        values: dict[str, Any] = {}
        for parameter in self.parameters:
            values[parameter.name] = parameter.read(nest, bound.arguments[parameter.name], values)
        return values


def itself(label: str) -> Callable[[Draft, Any], list[Offer]]:
    """The one entry of a primitive that takes nothing but the loop or stage."""
    return lambda draft, node: [(label.format(node), (node,))]
