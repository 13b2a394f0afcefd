"""`te.create_schedule`: the stages, and the calls that derive new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from tvm import te

from tvm_explorer.inputs.classic import retired, tensors
from tvm_explorer.inputs.classic.stage import Stage
from tvm_explorer.inputs.classic.tensors import REDUCE, SPATIAL, new_axis, outputs_of, plain
from tvm_explorer.inputs.script import NO_EQUIVALENT, note_here, running
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.classic.declared import (
    Axis,
    CacheRead,
    CacheWrite,
    Call,
    Derivation,
    Factoring,
)
from tvm_explorer.schedule.program import Note


class Schedule:
    """The operations of derived stages are for the script to look at. They are never built."""

    def __init__(self, ops: Any) -> None:
        self.outputs = [_op(item) for item in _items(ops)]
        self.line = running().line()
        self.stages: list[Stage] = []
        self._by_op: dict[int, tuple[Any, Stage]] = {}
        for op in tensors.producers_first(self.outputs):
            self.stages.append(self._new_stage(op))
        self.computations = {s.number: tensors.normalised(s.op) for s in self.stages}
        """The operations that the unscheduled function is made of."""
        self._computation_of = {stage: stage.number for stage in self.stages}
        self.derivations: list[Derivation] = []
        self.notes: list[Note] = []
        self.refused: list[Call] = []
        self.arguments: list[Any] | None = None
        """What the script last gave to `tvm.lower` or `tvm.build`."""
        self.target: str | None = None
        self.lowered: list[Any] = []
        self.is_complete = False
        """Whether the script has lowered or built it."""
        running().schedules.append(self)

    def __repr__(self) -> str:
        return f"schedule({', '.join(str(op.name) for op in self.outputs)})"

    def __getitem__(self, key: Any) -> Stage:
        if key not in self:
            reason = f"{_op(key).name} is not part of the schedule of {self.outputs[-1].name}"
            self.stages[-1].refuse("look up a stage", reason)
        return self._by_op[ir.identity(_op(key))][1]

    def __contains__(self, key: Any) -> bool:
        return ir.identity(_op(key)) in self._by_op

    @property
    def stage_map(self) -> dict[Any, Stage]:
        return {stage.origin_op: stage for stage in self.stages}

    def normalize(self) -> Schedule:
        return self

    def create_group(self, *args: Any, **keywords: Any) -> NoReturn:
        raise retired.stop("Schedule.create_group")

    def cache_read(self, tensor: Any, scope: str, readers: Any) -> Any:
        source, reading = self[tensor], [self[reader] for reader in _items(readers)]
        axes = [new_axis(f"ax{n}", extent, SPATIAL) for n, extent in enumerate(tensor.shape)]
        body = [tensor(*(axis.var for axis in axes))]
        copy = te._ffi_api.ComputeOp(f"{tensor.name}.{scope}", "", None, axes, body).output(0)
        for reader in reading:
            read = [
                t
                for t in reader.op.input_tensors
                if self[t] is source and t.value_index == tensor.value_index
            ]
            if not read:
                reader.refuse("cache_read", f"{reader.op.name} does not read {tensor.name}")
            reader.op = tensors.with_inputs(reader.op, {tensors.tensor_key(t): copy for t in read})
            self._know(reader.op, reader)
        stage = self._add(copy.op, self.stages.index(source) + 1, scope)
        numbers = tuple(reader.number for reader in reading)
        self.derivations.append(
            CacheRead(
                stage.number,
                tuple(stage.roots),
                source.number,
                int(tensor.value_index),
                numbers,
                str(scope),
                running().line(),
            )
        )
        return copy

    def cache_write(self, tensor: Any, scope: str) -> Any:
        source = self._computed("cache_write", _items(tensor)[0])
        old = source.op
        axes = [new_axis(f"{a.var.name}.c", a.dom.extent, SPATIAL) for a in old.axis]
        cache = tensors.operation(old, axes, old.body, f".{scope}")
        stage = self._add(cache, self.stages.index(source), scope)
        own, source_axes = tuple(map(plain, axes)), tuple(map(plain, old.axis))
        if self._inherit_layout(stage, source, dict(zip(source_axes, own, strict=True))):
            message = retired.LEFT_OUT["cache_write layout"]
            self.notes.append(note_here(NO_EQUIVALENT, message))
        if source in self._computation_of:
            self._computation_of[stage] = self._computation_of.pop(source)
        indices = [axis.var for axis in old.axis]
        self._restart(source, old.axis, [output(*indices) for output in outputs_of(cache)])
        self.derivations.append(
            CacheWrite(stage.number, own, source.number, source_axes, str(scope), running().line())
        )
        made = outputs_of(stage.op)
        return made[0] if isinstance(tensor, te.Tensor) else made

    def rfactor(self, tensor: Any, axis: Any, factor_axis: int = 0) -> Any:
        source = self._computed("rfactor", tensor)
        old, factored = source.op, source.leaf("rfactor", axis)
        position = factor_axis if factor_axis >= 0 else len(old.axis) + 1 + factor_axis
        calls, touched = _related(source.relations, factored)
        if any(source.axes[each].iter_type != REDUCE for each in touched):
            source.refuse("rfactor", f"{factored} is not a reduction axis")
        if not 0 <= position <= len(old.axis):
            source.refuse("rfactor", f"factor_axis {factor_axis} is outside the result's axes")
        leaves = [leaf for leaf in source.leaves if leaf in touched]
        extent = source.axes[factored].dom.extent
        axes = list(old.axis)
        axes.insert(position, new_axis(axis.var, extent, SPATIAL))
        remaining = [each for each in old.reduce_axis if plain(each) not in touched]
        remaining += [source.axes[leaf] for leaf in leaves if leaf != factored]
        body = tensors.reduction(old.body[0], old.body[0].source, remaining)
        partial = tensors.operation(old, axes, body, ".rf")
        stage = self._add(partial, self.stages.index(source))
        calls = self._without_tail(source, calls, leaves)
        across = new_axis(f"{factored}.v", extent, REDUCE)
        outer = [new_axis(f"ax{n}", a.dom.extent, SPATIAL) for n, a in enumerate(old.axis)]
        indices = [each.var for each in (*outer[:position], across, *outer[position:])]
        sources = [output(*indices) for output in outputs_of(partial)]
        self._restart(source, outer, tensors.reduction(old.body[0], sources, [across]))
        self.derivations.append(
            Factoring(
                stage.number,
                source.number,
                tuple(calls),
                factored,
                position,
                tuple(source.roots),
                running().line(),
            )
        )
        made = outputs_of(partial)
        return made[0] if len(made) == 1 else made

    def _without_tail(self, source: Stage, calls: list[Call], leaves: list[Axis]) -> list[Call]:
        """Pads the reduction where it has to, and returns the calls that then make `leaves`."""
        number = self._computation_of.pop(source, None)
        op = None if number is None else self.computations[number]
        if number is None or (op := tensors.padded(op, calls, source.axes, leaves)) is None:
            return calls
        self.computations[number] = op
        factors = [ir.constant(source.axes[leaf].dom.extent) for leaf in leaves]
        if None not in factors:
            factors[0] = None
        whole = plain(op.reduce_axis[-1])
        return [Call("split", calls[-1].line, (whole,), tuple(leaves), tuple(factors))]

    def _inherit_layout(self, cache: Stage, source: Stage, renamed: dict[Axis, Axis]) -> bool:
        """The cache's axes are the spatial loops that its source has by now."""
        spatial = [leaf for leaf in source.leaves if source.axes[leaf].iter_type != REDUCE]
        if spatial == list(renamed):
            return False
        for call in source.reshapes:
            axes = tuple(renamed.get(a, a) for a in call.axes if source.axes[a].iter_type != REDUCE)
            if axes:
                cache.reshapes.append(replace(call, axes=axes))
                cache.axes.update({made: source.axes[made] for made in call.made})
        leaves = [renamed.get(leaf, leaf) for leaf in spatial]
        cache.leaves[: len(renamed)] = leaves
        cache.op = tensors.operation(cache.op, [cache.axes[a] for a in leaves], cache.op.body)
        self._know(cache.op, cache)
        return True

    def _computed(self, method: str, tensor: Any) -> Stage:
        stage = self[tensor]
        if not isinstance(stage.op, te.ComputeOp):
            stage.refuse(method, f"{stage.op.name} does not come from te.compute")
        return stage

    def _new_stage(self, op: Any, scope: str = "") -> Stage:
        stage = Stage(self, op, len(self.stages), str(scope))
        self._know(op, stage)
        return stage

    def _add(self, op: Any, position: int, scope: str = "") -> Stage:
        self.stages.insert(position, self._new_stage(op, scope))
        return self.stages[position]

    def _restart(self, stage: Stage, axes: Sequence[Any], body: Sequence[Any]) -> None:
        stage.restart(tensors.operation(stage.op, axes, body))
        self._know(stage.op, stage)

    def _know(self, op: Any, stage: Stage) -> None:
        self._by_op[ir.identity(op)] = op, stage


def auto_inline(schedule: Schedule) -> None:
    """Inline every stage that is no output and no reduction, and that nothing has scheduled."""
    for stage in schedule.stages:
        untouched = not (stage.reshapes or stage.marks or stage.place or stage.is_output)
        if untouched and isinstance(stage.op, te.ComputeOp) and not stage.op.reduce_axis:
            stage.compute_inline()


def _related(calls: list[Call], axis: Axis) -> tuple[list[Call], set[Axis]]:
    """The splits and fuses that are linked to an axis, and all of their axes."""
    touched = {axis}
    for call in (*reversed(calls), *calls) * len(calls):
        if touched & {*call.axes, *call.made}:
            touched |= {*call.axes, *call.made}
    return [call for call in calls if touched & set(call.made)], touched


def _items(value: Any) -> list[Any]:
    return [value] if isinstance(value, te.Tensor | te.tensor.Operation) else list(value)


def _op(value: Any) -> Any:
    op = value.op if isinstance(value, te.Tensor) else value
    if not isinstance(op, te.tensor.Operation):
        raise TypeError(f"Expected a tensor or an operation, not {type(value).__name__}.")
    return op
