"""Freezes a classic schedule as a program: its unscheduled function, and what it declares."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import tvm
from tvm import te, tirx

from tvm_explorer.inputs.classic import retired, tensors
from tvm_explorer.inputs.classic.schedule import Schedule
from tvm_explorer.inputs.classic.stage import Stage
from tvm_explorer.inputs.classic.tensors import REDUCE, outputs_of, plain, tensor_key
from tvm_explorer.inputs.script import NO_EFFECT, NO_EQUIVALENT
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.classic.declared import Call, Declared, DeclaredStage, Root
from tvm_explorer.schedule.program import Note, Program

_VIRTUAL_NAMES = ("vthread.x", "vthread.y", "vthread.z", "vthread")


def program_of(schedule: Schedule) -> Program:
    reader = _Reader(schedule)
    stages = tuple(reader.declared(stage) for stage in reversed(schedule.stages))[::-1]
    arguments = parameters_of(schedule)
    built = _built_operations(schedule)
    actual = [
        built[schedule[a].number].output(a.value_index) if isinstance(a, te.Tensor) else a
        for a in arguments
    ]
    numbers = {ir.identity(op): number for number, op in built.items()}
    ops = tensors.producers_first([a.op for a in actual if isinstance(a, te.Tensor)])
    roots = [
        _root(numbers[ir.identity(op)], op) for op in ops if not isinstance(op, te.PlaceholderOp)
    ]
    positions = {
        schedule[a].number: position
        for position, a in enumerate(arguments)
        if isinstance(a, te.Tensor) and isinstance(a.op, te.PlaceholderOp) and a in schedule
    }
    refused = (*reader.refused, *schedule.refused)
    return Program(
        "main",
        str(tvm.ir.save_json(te.create_prim_func(actual))),
        declared=Declared(tuple(roots), positions, tuple(schedule.derivations), stages, refused),
        notes=tuple(dict.fromkeys((*schedule.notes, *reader.notes, *_dropped(schedule)))),
        target=schedule.target,
    )


def parameters_of(schedule: Schedule) -> list[Any]:
    """The script's arguments, completed, and without those that a step keeps on the chip."""
    given = [a for a in schedule.arguments or () if is_parameter(schedule, a)]
    listed = {tensor_key(a) for a in given if isinstance(a, te.Tensor)}
    inputs = [s.op for s in schedule.stages if isinstance(s.op, te.PlaceholderOp)]
    needed = [tensor for op in (*inputs, *schedule.outputs) for tensor in outputs_of(op)]
    return [*given, *(tensor for tensor in needed if tensor_key(tensor) not in listed)]


def is_parameter(schedule: Schedule, argument: Any) -> bool:
    if not isinstance(argument, te.Tensor):
        return True
    if argument not in schedule:
        return False
    stage = schedule[argument]
    return stage.is_output or (stage.number in schedule.computations and stage.place is None)


def _dropped(schedule: Schedule) -> Iterator[Note]:
    for argument in schedule.arguments or ():
        if argument in schedule if isinstance(argument, te.Tensor) else False:
            place = schedule[argument].place
            if place and not is_parameter(schedule, argument):
                message = retired.LEFT_OUT["moved argument"].format(argument.name, place.method)
                yield Note(NO_EQUIVALENT, message, place.line)


def _built_operations(schedule: Schedule) -> dict[int, Any]:
    """The computations, each reading the rewritten form of its inputs."""
    built: dict[int, Any] = {}
    replaced: dict[tensors.TensorKey, Any] = {}
    origins = {stage.number: stage.origin_op for stage in schedule.stages}
    for number, op in schedule.computations.items():
        built[number] = tensors.with_inputs(op, replaced)
        if not built[number].same_as(origins[number]):
            keys = map(tensor_key, outputs_of(origins[number]))
            replaced.update(zip(keys, outputs_of(built[number]), strict=True))
    return built


def _root(number: int, op: Any) -> Root:
    if not isinstance(op, te.ComputeOp):
        return Root(number, (), 1)
    axes = tuple(map(plain, (*op.axis, *op.reduce_axis)))
    return Root(number, axes, 1 if op.reduce_axis else int(op.num_outputs))


class _Reader:
    """Works out what classic TVM left implicit. Give it consumers before their producers."""

    def __init__(self, schedule: Schedule) -> None:
        self._stages = {stage.number: stage for stage in schedule.stages}
        self._around: dict[int, tuple[int, list[str]]] = {}
        """Each stage's outermost stage, and the thread axes outside its own loops."""
        self._virtual: dict[int, dict[int, str]] = {}
        self.notes: list[Note] = []
        self.refused: list[Call] = []

    def declared(self, stage: Stage) -> DeclaredStage:
        place = self._place(stage)
        storage = list(stage.storage)
        threads = self._around[stage.number][1]
        if place and threads and not stage.scope:
            in_blocks = all(thread.startswith("blockIdx") for thread in threads)
            storage.insert(
                0, Call("set_scope", place.line, value="shared" if in_blocks else "local")
            )
        inlined = place is not None and place.method == "compute_inline"
        if inlined:
            for call in (*stage.reshapes, *stage.marks):
                self._no_effect(call, f"{stage.op.name} is inlined, and so has no loops")
        else:
            self._check_store_predicate(stage)
        if not self._is_in_a_plain_loop(place):
            for call in (call for call in storage if call.method == "double_buffer"):
                self._no_effect(call, f"{stage.op.name} is not computed at a serial loop")
                storage = [other for other in storage if other is not call]
        reductions = tuple(a for a, var in stage.axes.items() if var.iter_type == REDUCE)
        return DeclaredStage(
            stage.number,
            str(stage.op.name),
            tuple(stage.roots),
            reductions,
            () if inlined else tuple(stage.reshapes),
            () if inlined else tuple(self._marks(stage)),
            () if inlined else tuple(storage),
            place,
        )

    def _place(self, stage: Stage) -> Call | None:
        place = stage.place
        self._around[stage.number] = stage.number, []
        if place is None or place.method == "compute_inline":
            return place
        parent, (axis,) = self._stages[place.value], place.axes
        if parent.place and parent.place.method == "compute_inline":
            reason = f"{parent.op.name} is inlined, and so has no loops"
        elif axis not in parent.leaves:
            reason = parent.why_not_a_loop(axis)
        elif parent.number not in self._around or parent is stage:
            reason = f"{parent.op.name} does not read {stage.op.name}, directly or not"
        else:
            outermost, threads = self._around[parent.number]
            outside = parent.leaves[: parent.leaves.index(axis) + 1]
            bound = [
                m.value.name for m in parent.marks if m.method == "bind" and m.axes[0] in outside
            ]
            self._around[stage.number] = outermost, [*threads, *bound]
            return place
        self.refused.append(replace(place, value=reason))
        return None

    def _is_in_a_plain_loop(self, place: Call | None) -> bool:
        if place is None or place.method != "compute_at":
            return False
        marks = self._stages[place.value].marks
        return all(mark.method in ("unroll", "pragma") for mark in marks if mark.axes == place.axes)

    def _marks(self, stage: Stage) -> Iterator[Call]:
        """A binding wins over other ways to run a loop, and otherwise the last call does."""
        ranked = sorted(stage.marks, key=lambda mark: mark.method == "bind")
        winners = {mark.axes: mark for mark in ranked if mark.method != "pragma"}
        for mark in stage.marks:
            (axis,), winner = mark.axes, winners.get(mark.axes)
            if axis not in stage.leaves:
                self._no_effect(mark, stage.why_not_a_loop(axis))
            elif mark.method == "pragma":
                yield mark
            elif winner and winner is not mark:
                if (winner.method, winner.value) != (mark.method, mark.value):
                    self._no_effect(mark, f"a {winner.method} of {axis} overrides it")
            elif mark.method != "bind":
                yield mark
            elif name := self._thread_name(stage, mark):
                yield replace(mark, value=name)

    def _thread_name(self, stage: Stage, mark: Call) -> str | None:
        """Each classic "vthread" is an axis of its own, which modern TVM tells apart by name."""
        if not mark.value.name.startswith(("vthread", "cthread")):
            return str(mark.value.name)
        names = self._virtual.setdefault(self._around[stage.number][0], {})
        if mark.value.key not in names and len(names) == len(_VIRTUAL_NAMES):
            self.notes.append(Note(NO_EQUIVALENT, retired.LEFT_OUT["fifth vthread"], mark.line))
            return None
        if mark.value.key not in names:
            names[mark.value.key] = _VIRTUAL_NAMES[len(names)]
        return names[mark.value.key]

    def _check_store_predicate(self, stage: Stage) -> None:
        """The steps pick one of the threads that hold a reduced value, and guard a tail."""
        if stage.store_predicate is None:
            return
        predicate, line = stage.store_predicate
        reducing = {
            mark.value.name
            for other in self._stages.values()
            for mark in other.marks
            if mark.method == "bind" and other.axes[mark.axes[0]].iter_type == REDUCE
        }
        tags = {
            ir.identity(thread.var): str(thread.thread_tag)
            for other in self._stages.values()
            for thread in other.threads
        }

        def is_implied(expr: Any) -> bool:
            if isinstance(expr, tirx.And):
                return is_implied(expr.a) and is_implied(expr.b)
            if isinstance(expr, tirx.LT):
                elements = math.prod(stage.origin_op.output(0).shape, start=tirx.const(1))
                return bool(tvm.sym.Analyzer().can_prove_equal(expr.b, elements))
            if not isinstance(expr, tirx.EQ) or ir.constant(expr.b) is None:
                return False
            return tags.get(ir.identity(expr.a), getattr(expr.a, "name", None)) in reducing

        if not is_implied(predicate.asobject() if hasattr(predicate, "asobject") else predicate):
            self.notes.append(Note(NO_EQUIVALENT, retired.LEFT_OUT["set_store_predicate"], line))

    def _no_effect(self, call: Call, reason: str) -> None:
        self.notes.append(Note(NO_EFFECT, f"This {call.method} does nothing: {reason}.", call.line))
