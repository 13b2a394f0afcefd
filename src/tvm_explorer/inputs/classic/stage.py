"""`s[C]`: takes note of each call, and schedules nothing."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from tvm import te, tirx

from tvm_explorer import words
from tvm_explorer.inputs.classic import retired
from tvm_explorer.inputs.classic.tensors import REDUCE, SPATIAL, new_axis, plain
from tvm_explorer.inputs.script import NO_EQUIVALENT, Stop, note_here, running
from tvm_explorer.schedule.classic.declared import Axis, Call

if TYPE_CHECKING:
    from tvm_explorer.inputs.classic.schedule import Schedule


def _marking(method: str) -> Callable[[Stage, Any], None]:
    def mark(self: Stage, var: Any) -> None:
        self.marks.append(self._call(method, [var]))

    return mark


def _left_out(method: str) -> Callable[..., None]:
    def leave_out(self: Stage, *args: Any, **keywords: Any) -> None:
        self._schedule.notes.append(note_here(NO_EQUIVALENT, retired.LEFT_OUT[method]))

    return leave_out


class Stage:
    def __init__(self, schedule: Schedule, op: Any, number: int, scope: str = "") -> None:
        self._schedule = schedule
        self.origin_op, self.number, self.scope = op, number, scope
        self.place: Call | None = None
        self.storage: list[Call] = []
        self.store_predicate: tuple[Any, int | None] | None = None
        self.threads: list[Any] = []
        self.restart(op)

    def restart(self, op: Any) -> None:
        """Compute something else, with new loops."""
        self.op = op
        is_compute = isinstance(op, te.ComputeOp)
        self.roots = [plain(a) for a in (*op.axis, *op.reduce_axis)] if is_compute else []
        self.axes = {plain(a): a for a in (*op.axis, *op.reduce_axis)} if is_compute else {}
        self.leaves: list[Axis] = list(self.roots)
        self.reshapes: list[Call] = []
        self.marks: list[Call] = []

    def __repr__(self) -> str:
        return f"stage({self.op.name})"

    @property
    def leaf_iter_vars(self) -> list[Any]:
        return [self.axes[axis] for axis in self.leaves]

    @property
    def all_iter_vars(self) -> list[Any]:
        return list(self.axes.values())

    @property
    def relations(self) -> list[Call]:
        return [call for call in self.reshapes if call.made]

    @property
    def iter_var_attrs(self) -> dict[Any, Call]:
        return {self.axes[mark.axes[0]]: mark for mark in self.marks}

    @property
    def attach_type(self) -> int:
        """Classic TVM's numbers for the root, inlined and attached."""
        return 1 if self.place is None else 2 if self.place.method == "compute_inline" else 4

    @property
    def is_output(self) -> bool:
        return any(op.same_as(self.origin_op) for op in self._schedule.outputs)

    def same_as(self, other: object) -> bool:
        return self is other

    def split(
        self, parent: Any, factor: Any = None, nparts: Any = None, disable_predication: bool = False
    ) -> tuple[Any, Any]:
        if (factor is None) == (nparts is None):
            self.refuse("split", "give either factor or nparts")
        given = self._positive("split", nparts if factor is None else factor)
        self.leaf("split", parent)
        parent = self.axes[plain(parent)]
        extents = [(parent.dom.extent + (given - 1)) // given, tirx.const(given, parent.var.ty)]
        outer, inner = (
            new_axis(f"{parent.var.name}.{part}", extent, parent.iter_type)
            for part, extent in zip(
                ("outer", "inner"), extents[:: -1 if nparts else 1], strict=True
            )
        )
        self._reshape("split", [parent], [outer, inner], (given, None) if nparts else (None, given))
        return outer, inner

    def fuse(self, *args: Any) -> Any:
        positions = [self.leaves.index(self.leaf("fuse", axis)) for axis in args]
        if len(args) == 1:
            return args[0]
        joined = positions[:1]
        for position in positions[1:]:
            # Classic TVM took each next axis from either side.
            if position not in (min(joined) - 1, max(joined) + 1):
                names = words.listed(axis.var.name for axis in args)
                self.refuse("fuse", f"{names} are not next to each other; reorder them first")
            joined.append(position)
        parts = [self.leaf_iter_vars[position] for position in sorted(joined)]
        name = ".".join([*(str(part.var.name) for part in parts), "fused"])
        extent = math.prod((part.dom.extent for part in parts), start=tirx.const(1))
        kind = REDUCE if any(part.iter_type == REDUCE for part in parts) else SPATIAL
        fused = new_axis(name, extent, kind)
        self._reshape("fuse", parts, [fused])
        return fused

    def reorder(self, *args: Any) -> None:
        call = self._call("reorder", args)
        if len(set(call.axes)) < len(call.axes):
            self.refuse("reorder", f"{max(call.axes, key=call.axes.count)} is listed twice")
        self.leaves = reordered(self.leaves, call.axes)
        self.reshapes.append(call)

    def tile(self, x_parent: Any, y_parent: Any, x_factor: Any, y_factor: Any) -> tuple[Any, ...]:
        x_outer, x_inner = self.split(x_parent, x_factor)
        y_outer, y_inner = self.split(y_parent, y_factor)
        self.reorder(x_outer, y_outer, x_inner, y_inner)
        return x_outer, y_outer, x_inner, y_inner

    def bind(self, ivar: Any, thread_ivar: Any) -> None:
        if not getattr(thread_ivar, "thread_tag", None):
            self.refuse("bind", "its second argument must come from te.thread_axis")
        self.threads.append(thread_ivar)
        thread = Axis(str(thread_ivar.thread_tag), plain(thread_ivar).key)
        self.marks.append(self._call("bind", [ivar], thread))

    vectorize, unroll, parallel = map(_marking, ("vectorize", "unroll", "parallel"))
    tensorize, prefetch, env_threads = map(_left_out, ("tensorize", "prefetch", "env_threads"))

    def pragma(self, var: Any, pragma_type: str, pragma_value: Any = None) -> None:
        if pragma_type in ("unroll", "vectorize"):
            self.marks.append(self._call(pragma_type, [var]))
            return
        value = getattr(pragma_value, "value", 1 if pragma_value is None else pragma_value)
        value = str(value) if isinstance(value, str) else int(value)
        self.marks.append(self._call("pragma", [var], (f"pragma_{pragma_type}", value)))

    def compute_at(self, parent: Stage, scope: Any) -> None:
        if not isinstance(parent, Stage):
            self.refuse("compute_at", "its first argument must be a stage, such as s[C]")
        axis = parent.leaf("compute_at", scope)
        self._move(Call("compute_at", running().line(), (axis,), value=parent.number))

    def compute_inline(self) -> None:
        self._move(Call("compute_inline", running().line()))

    def compute_root(self) -> None:
        self.place = None

    def set_scope(self, scope: str) -> None:
        self.scope = str(scope)
        self._store("set_scope", self.scope)

    def storage_align(self, axis: Any, factor: Any, offset: Any) -> None:
        dimensions = [plain(own) for own in self.op.axis]
        if plain(axis) not in dimensions:
            self.refuse("storage_align", f"{plain(axis)} is not one of s[{self.op.name}].op.axis")
        self._store("storage_align", (dimensions.index(plain(axis)), int(factor), int(offset)))

    def double_buffer(self) -> None:
        self._store("double_buffer")

    def rolling_buffer(self) -> None:
        self._store("rolling_buffer")

    def set_store_predicate(self, predicate: Any) -> None:
        self.store_predicate = predicate, running().line()

    def transform_layout(self, *args: Any, **keywords: Any) -> NoReturn:
        raise retired.stop("Stage.transform_layout")

    def leaf(self, method: str, axis: Any) -> Axis:
        if not isinstance(axis, tirx.IterVar):
            self.refuse(method, f"it takes an axis, not a {type(axis).__name__}")
        if plain(axis) not in self.leaves:
            self.refuse(method, self.why_not_a_loop(plain(axis)))
        return plain(axis)

    def why_not_a_loop(self, axis: Axis) -> str:
        reason = f"{axis} is not a loop of {self.op.name}"
        for call in self.reshapes:
            if axis in call.axes and call.made:
                at = f" at line {call.line}" if call.line else ""
                reason = f"the {call.method}{at} has replaced {axis} of {self.op.name}"
        return f"{reason}, whose loops are {words.listed(self.leaves)}"

    def refuse(self, method: str, reason: str) -> NoReturn:
        call = Call(method, running().line(), value=reason)
        raise ClassicRefusal(self._schedule, call)

    def _call(self, method: str, axes: Any, value: Any = None) -> Call:
        return Call(method, running().line(), tuple(self.leaf(method, a) for a in axes), (), value)

    def _reshape(self, method: str, old: list[Any], new: list[Any], value: Any = None) -> None:
        taken, made = tuple(map(plain, old)), tuple(map(plain, new))
        self.axes.update(zip(made, new, strict=True))
        start = self.leaves.index(taken[0]) if taken else 0
        self.leaves[start : start + len(taken)] = made
        self.reshapes.append(Call(method, running().line(), taken, made, value))

    def _move(self, place: Call) -> None:
        # Classic TVM let scripts inline every input, placeholders too.
        if not isinstance(self.op, te.PlaceholderOp):
            self.place = place

    def _store(self, method: str, value: Any = None) -> None:
        self.storage.append(Call(method, running().line(), value=value))

    def _positive(self, method: str, value: Any) -> int:
        try:
            number = operator.index(getattr(value, "value", value))
        except TypeError:
            number = 0
        if number < 1:
            self.refuse(method, f"a factor must be a constant whole number above 0, not {value}")
        return number


class ClassicRefusal(Stop):
    """A call that classic TVM refused too. It becomes a refused step."""

    def __init__(self, schedule: Schedule, call: Call) -> None:
        super().__init__(f"Cannot {call.method}: {call.value}.", schedule=schedule)
        self.call = call


def reordered(leaves: list[Axis], order: tuple[Axis, ...]) -> list[Axis]:
    """The listed axes trade places among themselves, and the others stay."""
    listed = iter(order)
    return [next(listed) if axis in order else axis for axis in leaves]
