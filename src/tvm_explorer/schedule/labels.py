"""How the history shows a step."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tvm_explorer.schedule.primitives import PRIMITIVES
from tvm_explorer.schedule.steps import Loop, Stage, Step

if TYPE_CHECKING:
    from tvm_explorer.schedule.nest import Nest


def label_for(nest: Nest, primitive: str, values: dict[str, Any]) -> str:
    if primitive not in PRIMITIVES:
        names = [str(value) for value in values.values() if isinstance(value, Loop | Stage)]
        return " ".join([primitive, *names]).strip()
    shown = {name: as_typed(value) for name, value in values.items()}
    if factors := values.get("factors"):
        inner_only = factors[0] is None and primitive == "split"
        shown["factors"] = (
            "×" + "×".join(map(str, factors[1:])) if inner_only else f"into {shown['factors']}"
        )
    shown["buffer"] = _buffer_name(nest, values)
    return PRIMITIVES[primitive].label.format(**shown)


def as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(as_typed, value))
    return "_" if value is None else str(value)


def editable_text(step: Step) -> str | None:
    """The argument that the user may change, as they would type it."""
    primitive = PRIMITIVES.get(step.primitive)
    if primitive is None or primitive.editable is None:
        return None
    value = step.get(primitive.editable)
    if step.primitive == "split" and None not in value[1:]:
        value = value[1:]  # The outermost factor follows from the others.
    return as_typed(value)


def _buffer_name(nest: Nest, values: dict[str, Any]) -> str:
    for name, index in values.items():
        if name.endswith("buffer_index") and values["block"] in nest:
            stage = nest.stage(values["block"])
            buffers = stage.reads if name.startswith("read") else stage.writes
            if isinstance(index, int) and 0 <= index < len(buffers):
                return str(buffers[index].name)
            return str(index)
    return "a buffer"
