"""A schedule being worked on: takes steps by their declarations, and rewrites earlier ones."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tvm_explorer import words
from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule.edits import EDITS
from tvm_explorer.schedule.labels import label_for
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.primitives import PRIMITIVES
from tvm_explorer.schedule.replay import Replayer
from tvm_explorer.schedule.state import State, signature_of
from tvm_explorer.schedule.steps import Step, Steps
from tvm_explorer.targets import Target


def make_step(nest: Nest, primitive: str, values: dict[str, Any], line: int | None = None) -> Step:
    """Arguments that TVM would assume anyway are left out, so that equal steps compare equal."""
    label = label_for(nest, primitive, values)
    if primitive not in EDITS:
        parameters = signature_of(primitive).parameters
        values = {
            name: values[name]
            for name, parameter in parameters.items()
            if name in values
            and values[name] != parameter.default
            and (values[name], parameter.default) != ((), None)
        }
    return Step(primitive, tuple(values.items()), label, line)


class Draft:
    def __init__(self, replayer: Replayer, steps: Steps, target: Target, state: State) -> None:
        self.replayer = replayer
        self.target: Target = target
        self.steps, self.state = steps, state

    @property
    def nest(self) -> Nest:
        return self.state.nest

    @property
    def intrinsics(self) -> list[str]:
        return sorted(self.replayer.program.intrinsics)

    def do(self, name: str, /, *args: Any, **keywords: Any) -> list[Any]:
        """Take a primitive or recipe, and return the names of the loops or stages that it makes."""
        if name not in PRIMITIVES:
            raise StepRefused(words.unknown("primitive", name, list(PRIMITIVES)))
        primitive = PRIMITIVES[name]
        values = primitive.read(self.nest, *args, **keywords)
        if primitive.recipe:
            return primitive.recipe(self, **values) or []
        self.take(make_step(self.nest, name, values))
        return [] if name in EDITS else self.state.made()

    def take(self, step: Step) -> None:
        if step.primitive in EDITS:
            replay = self.replayer.replay((*self.steps, step))
            if len(self.steps) in replay.refusals:
                raise replay.refusals[len(self.steps)]
            self.state = replay.state
        else:
            self.state = self.replayer.apply(self.state, step)
        self.steps = (*self.steps, step)

    def rewind(self, index: int) -> Steps:
        """Go back to just before a step. Returns the steps from there on."""
        later = self.steps[index:]
        self.reset(self.steps[:index])
        return later

    def reset(self, steps: Steps) -> None:
        self.steps, self.state = steps, self.replayer.replay(steps).state

    def remove(self, indices: Collection[int]) -> None:
        self.reset(tuple(step for i, step in enumerate(self.steps) if i not in indices))

    def change(self, index: int, **changes: Any) -> None:
        """Give an earlier step other arguments. Later steps stay, whether they apply or not."""
        old, *later = self.rewind(index)
        values = dict(old.arguments)
        readers = {p.name: p.read for p in PRIMITIVES[old.primitive].parameters}
        for name, value in changes.items():
            values[name] = readers[name](self.nest, value, values)
        self.take(replace(make_step(self.nest, old.primitive, values), line=old.line))
        self.reset((*self.steps, *later))
