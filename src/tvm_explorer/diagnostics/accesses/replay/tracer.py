"""Computes the trace of one element, running only the statements that it depends on."""

from tvm_explorer.diagnostics.accesses.integers.clock import (
    check_time,
)
from tvm_explorer.diagnostics.accesses.integers.conditions import TRUE
from tvm_explorer.diagnostics.accesses.integers.search import points
from tvm_explorer.diagnostics.accesses.integers.solver import Point, Undecided
from tvm_explorer.diagnostics.accesses.integers.terms import number
from tvm_explorer.diagnostics.accesses.model.expressions import (
    Apply,
    Constant,
    Elsewhere,
    Fold,
    Integer,
    Loaded,
    Value,
    When,
)
from tvm_explorer.diagnostics.accesses.model.program import Access, Storage
from tvm_explorer.diagnostics.accesses.model.reducers import Slot
from tvm_explorer.diagnostics.accesses.replay import traces
from tvm_explorer.diagnostics.accesses.replay.traces import Trace
from tvm_explorer.diagnostics.accesses.replay.writers import Instance, Writers

_DEPTH = 24
"""How many stores deep Python's own stack is used."""


class _TooDeep(Exception):
    def __init__(self, instance: Instance) -> None:
        self.instance = instance


class Tracer:
    def __init__(self, symbols: Point) -> None:
        self.symbols = symbols
        self.writers = Writers(symbols)
        self._stored: dict[tuple[object, ...], Trace] = {}
        self._sources: dict[tuple[object, ...], Instance | None] = {}
        self._inputs: dict[tuple[int, int], Trace] = {}

    def result(self, storage: Storage, address: int) -> Trace:
        """What an element of an argument holds in the end."""
        index, size = (number(address),), storage.element_bytes
        load = Access((), TRUE, None, 2**62, storage, storage.name, index, size, None, None, None)
        source = self.writers.last(load, self.symbols, address)
        if source is None:
            return self._initial(load, self.symbols, address)
        return traces.passed_on(self.stored(*source), source, (load, self.symbols))

    def stored(self, store: Access, point: Point) -> Trace:
        pending = [(store, point)]
        while True:
            try:
                trace = self._run(*pending[-1], 0)
            except _TooDeep as deeper:
                pending.append(deeper.instance)
                continue
            pending.pop()
            if not pending:
                return trace

    def _run(self, store: Access, point: Point, depth: int) -> Trace:
        key = _key(store, point)
        if key not in self._stored:
            if depth > _DEPTH:
                raise _TooDeep((store, point))
            check_time()
            assert store.value is not None
            self._stored[key] = self._evaluate(store.value, point, depth)
        return self._stored[key]

    def _evaluate(self, value: Value, point: Point, depth: int) -> Trace:
        match value:
            case Loaded():
                return self._load(value.load, point, depth)
            case Apply():
                args: list[Trace] = []
                # A running total comes first, and is the longest way to a fault.
                for arg in reversed(value.args):
                    args.insert(0, self._evaluate(arg, point, depth))
                    if args[0].undefined:
                        return args[0]
                return traces.operation(value.op, tuple(args))
            case Constant():
                return traces.constant(value.number)
            case Integer():
                return traces.constant(value.term.at(point))
            case When():
                case = value.then if value.cond.at(point) else value.other
                return self._evaluate(case, point, depth)
            case Elsewhere() if value.exists.at(point):
                moved = point | {var: term.at(point) for var, term in value.moves}
                return self._evaluate(value.value, moved, depth)
            case Elsewhere():
                return traces.undefined(None)
            case Slot():
                return traces.given(value.position, 0, is_integer=False)
            case Fold():
                return self._across_threads(value, point, depth)
        raise Undecided("a value cannot be followed")

    def _across_threads(self, fold: Fold, point: Point, depth: int) -> Trace:
        box = {var: (x, x) for var, x in point.items()}
        box |= {var: (0, int(var.high)) for var in fold.binders}
        total = None
        for thread in points(fold.cond, box, fold.binders):
            term = self._evaluate(fold.body, point | thread, depth)
            if term.undefined:
                return term
            total = traces.operation(fold.op, (total, term)) if total else term
        return total or traces.undefined(None)

    def _load(self, load: Access, point: Point, depth: int) -> Trace:
        address = load.address.at(point)
        if not load.storage.stores:
            return self._initial(load, point, address)
        key = _key(load, point)
        if key not in self._sources:
            self._sources[key] = self.writers.last(load, point, address)
        source = self._sources[key]
        if source is None:
            return self._initial(load, point, address)
        return traces.passed_on(self._run(*source, depth + 1), source, (load, point))

    def _initial(self, load: Access, point: Point, address: int) -> Trace:
        storage = load.storage
        if storage.position is None:
            return traces.undefined((load, point))
        key = storage.position, address
        if key not in self._inputs:
            self._inputs[key] = traces.given(*key, storage.is_integer)
        return self._inputs[key]


def _key(access: Access, point: Point) -> tuple[object, ...]:
    return access, *[point[var] for var in access.variables]
