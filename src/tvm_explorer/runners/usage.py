"""How a function uses its buffers, as far as that decides the inputs and the tolerance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import tvm
import tvm_ffi
from tvm import tirx

from tvm_explorer.lowering.arithmetic import call_name
from tvm_explorer.runners.signature import is_float

_EXACT_CALLS = {"if_then_else", "likely", "fabs", "floor", "ceil", "trunc", "round", "nearbyint"}
_ARITHMETIC = (tirx.Add, tirx.Sub, tirx.Mul, tirx.Div, tirx.Cast, tvm.ir.Call)
_SHIFT_LIMIT = 7
_FRACTION = "fraction"
"""Stands among a value's sources when whole inputs need not give a whole result."""


@dataclass(frozen=True)
class Accumulation:
    position: int | None
    """Of the buffer among the parameters; None if the body allocates it."""
    dtype: str
    terms: int
    adds_whole_numbers: bool
    """Whether it does when all the inputs are whole."""


@dataclass
class Usage:
    """Buffers are given by their position among the parameters."""

    written_first: set[int] = field(default_factory=set)
    read: set[int] = field(default_factory=set)
    index_limits: dict[int, int] = field(default_factory=dict)
    """For integers that end up in an index: they must lie between 0 and this limit."""
    accumulations: list[Accumulation] = field(default_factory=list)
    float_dtypes: set[str] = field(default_factory=set)
    """Those in which something is computed."""
    math_functions: set[str] = field(default_factory=set)
    steps: int = 0


def read_usage(func: tirx.PrimFunc) -> Usage:
    """`func` has fixed sizes and no blocks."""
    reader = _Reader(func)
    reader.follow(func.body)
    return reader.usage


def _nodes(root: Any, kinds: Any) -> list[Any]:
    found: list[Any] = []
    tvm_ffi.structural_walk(root, (kinds, found.append))
    return found


class _Reader:
    def __init__(self, func: tirx.PrimFunc) -> None:
        self.usage = Usage()
        self._positions = {buffer: position for position, buffer in enumerate(func.params)}
        self._analyzer = tvm.sym.Analyzer()
        self._loops: list[tuple[tvm.ir.Var, int]] = []
        self._conditions = 0
        self._bound: dict[tvm.ir.Var, Any] = {}
        self._sources: dict[tvm.ir.Var, set[Any]] = {}
        self._reset_under: dict[tvm.ir.Var, set[tvm.ir.Var]] = {}

    def follow(self, stmt: Any) -> None:
        if isinstance(stmt, tirx.SeqStmt):
            for child in stmt.seq:
                self.follow(child)
        elif isinstance(stmt, tirx.For):
            self._loop(stmt)
        elif isinstance(stmt, tirx.IfThenElse):
            self._read(stmt.condition)
            self._conditions += 1
            self.follow(stmt.then_case)
            self.follow(stmt.else_case)
            self._conditions -= 1
        elif isinstance(stmt, tirx.Bind):
            self._bound[stmt.var] = self._read(stmt.value)
        elif isinstance(stmt, tirx.BufferStore):
            self._store(stmt)
        elif hasattr(stmt, "body"):
            self.follow(stmt.body)

    def _loop(self, loop: tirx.For) -> None:
        first, extent = self._read(loop.min), self._read(loop.extent)
        self._sources[loop.loop_var] = self._sources_of([first, extent])
        self._analyzer.bind(loop.loop_var, tvm.ir.Range.from_min_extent(first, extent), True)
        most = self._analyzer.const_int_bound(extent).max_value
        # A loop whose extent is data is taken to be no longer than the longest axis.
        axes = (int(size) for buffer in self._positions for size in buffer.shape)
        self._loops.append((loop.loop_var, max(1, most if most < 2**30 else max(axes, default=1))))
        self.follow(loop.body)
        self._loops.pop()

    def _read(self, expr: Any) -> Any:
        """Note what `expr` reads and computes, and return it with bound variables written out."""
        if self._bound:
            expr = tvm_ffi.structural_map(expr, (tvm.ir.Var, lambda var: self._bound.get(var, var)))
        for load in _nodes(expr, tvm.ir.TensorLoad):
            if load.source in self._positions:
                self.usage.read.add(self._positions[load.source])
            self._limit_indices(load.source, load.indices)
        for shift in _nodes(expr, (tirx.LShift, tirx.RShift)):
            self._limit(self._sources_of(shift.b), _SHIFT_LIMIT)
        for node in _nodes(expr, _ARITHMETIC):
            if is_float(getattr(node.ty, "dtype", "")):
                self.usage.float_dtypes.add(str(node.ty.dtype.with_lanes(1)))
                if isinstance(node, tvm.ir.Call):
                    self.usage.math_functions.add(call_name(node))
        return expr

    def _store(self, store: tirx.BufferStore) -> None:
        buffer, value = store.buffer, self._read(store.value)
        indices = [self._read(index) for index in store.indices]
        self._limit_indices(buffer, indices)
        position = self._positions.get(buffer)
        if position is not None and position not in self.usage.read:
            self.usage.written_first.add(position)
        self.usage.steps += math.prod(extent for _, extent in self._loops)
        self._sources.setdefault(buffer, set()).update(self._sources_of(value))
        if not any(load.source.same_as(buffer) for load in _nodes(value, tvm.ir.TensorLoad)):
            if not self._conditions:
                self._reset_under[buffer] = {variable for variable, _ in self._loops}
        elif is_float(value.ty.dtype) and not _only_chooses(value):
            spatial = self._reset_under.get(buffer, set()) | set(_nodes(indices, tvm.ir.Var))
            terms = math.prod(extent for variable, extent in self._loops if variable not in spatial)
            whole = _FRACTION not in self._sources[buffer]
            dtype = str(value.ty.dtype.with_lanes(1))
            self.usage.accumulations.append(Accumulation(position, dtype, terms, whole))

    def _sources_of(self, expr: Any) -> set[Any]:
        """The buffers that the value comes from, however indirectly."""
        sources: set[Any] = set()

        def visit(node: Any) -> Any:
            if isinstance(node, tvm.ir.TensorLoad):
                sources.update({node.source}, self._sources.get(node.source, ()))
                return tvm_ffi.WalkResult.SKIP
            if isinstance(node, tvm.ir.Var):
                sources.update(self._sources.get(node, ()))
            elif _makes_fractions(node):
                sources.add(_FRACTION)
            return None

        tvm_ffi.structural_walk(expr, (tvm.ir.Expr, visit), order="pre")
        return sources

    def _limit_indices(self, buffer: Any, indices: Iterable[Any]) -> None:
        for index, extent in zip(indices, buffer.shape, strict=False):
            sources = self._sources_of(index)
            if sources and isinstance(extent, tirx.IntImm):
                self._limit(sources, self._safe_limit(index, extent.value))

    def _safe_limit(self, index: Any, extent: int) -> int:
        """A limit on the integers that `index` loads which keeps it below `extent`."""
        for limit in (extent >> halvings for halvings in range(extent.bit_length() - 1)):

            def at_most(load: Any, limit: int = limit) -> Any:
                if is_float(load.ty.dtype) or str(load.ty.dtype) == "bool":
                    return load
                return tirx.floormod(tvm.ir.Var("loaded", load.ty), tirx.const(limit, "int64"))

            bounded = tvm_ffi.structural_map(index, (tvm.ir.TensorLoad, at_most))
            if self._analyzer.const_int_bound(bounded).max_value < extent:
                return limit
        return extent

    def _limit(self, sources: set[Any], limit: int) -> None:
        limits = self.usage.index_limits
        for position in (self._positions[it] for it in sources if it in self._positions):
            limits[position] = min(limit, limits.get(position, limit))


def _only_chooses(value: Any) -> bool:
    """As in a maximum or an argmax, which round nothing."""
    if isinstance(value, tirx.Select):
        return _only_chooses(value.true_value) and _only_chooses(value.false_value)
    return isinstance(value, tirx.Min | tirx.Max | tvm.ir.TensorLoad)


def _makes_fractions(node: Any) -> bool:
    if isinstance(node, tirx.FloatImm):
        return math.isfinite(node.value) and node.value != int(node.value)
    if isinstance(node, tvm.ir.Call):
        return call_name(node) not in _EXACT_CALLS
    return isinstance(node, tirx.Div) and is_float(node.ty.dtype)
