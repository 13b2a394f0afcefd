"""Recognises the stores that add a term to a running total, for any commutative reducer."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tvm_explorer.diagnostics.accesses.integers.solver import Undecided
from tvm_explorer.diagnostics.accesses.model.arithmetic import compute
from tvm_explorer.diagnostics.accesses.model.expressions import (
    COMMUTATIVE,
    Apply,
    Constant,
    Loaded,
    Value,
    When,
    apply,
    loads_in,
    make,
    walk,
)
from tvm_explorer.diagnostics.accesses.model.program import Access, Program

TUPLE = "tuple"
_PART = "part "
_CUSTOM = "reduce "


@dataclass(eq=False)
class Slot(Value):
    """A scalar argument, or an operand of a reducer."""

    role: str
    position: int


@dataclass(frozen=True)
class Reducer:
    op: str
    """One of `COMMUTATIVE`, or a text that spells the reducer out."""

    @classmethod
    def of(cls, results: Sequence[Value]) -> Reducer:
        """From the new totals, written in terms of "total" and "term" slots."""
        first = results[0]
        slots = {make(Slot, "total", 0), make(Slot, "term", 0)}
        plain = isinstance(first, Apply) and first.op in COMMUTATIVE and set(first.args) == slots
        if plain and len(results) == 1:
            assert isinstance(first, Apply)
            return cls(first.op)
        if not _is_order_free(results):
            raise Undecided("a reduction's result may depend on the order of its terms")
        return cls(_CUSTOM + ", ".join(map(_spell, results)))

    def pack(self, operands: Sequence[Value]) -> Value:
        return apply(TUPLE, *operands) if is_custom(self.op) else operands[0]

    def unpack(self, total: Value, position: int) -> Value:
        return apply(f"{_PART}{position}", total) if is_custom(self.op) else total


@dataclass(frozen=True)
class Accumulation:
    reducer: Reducer
    term: Value
    position: int = 0
    """Which of a tuple's totals the store holds."""


def is_custom(op: str) -> bool:
    return op.startswith(_CUSTOM)


def whole_tuple(value: Value) -> Value:
    """`x` for the tuple of all parts of `x`."""
    if isinstance(value, Apply) and value.op == TUPLE and value.args[0].children:
        whole = value.args[0].children[0]
        if all(arg is apply(f"{_PART}{n}", whole) for n, arg in enumerate(value.args)):
            return whole
    return value


def find_accumulations(program: Program) -> dict[Access, Accumulation]:
    found: dict[Access, Accumulation] = {}
    stores = [access for access in program.accesses if access.is_store]
    for store in stores:
        value = store.value
        if isinstance(value, Apply) and value.op in COMMUTATIVE:
            for total, term in (value.args, value.args[::-1]):
                is_total = isinstance(total, Loaded) and _same_element(total.load, store)
                if is_total and all(load.storage is not store.storage for load in loads_in(term)):
                    found[store] = Accumulation(Reducer(value.op), term)
    # A tuple's totals are stored one after the other, once all of them have been computed.
    place = {access: n for n, access in enumerate(program.accesses)}
    for _, run in itertools.groupby(
        enumerate(stores), lambda pair: (place[pair[1]] - pair[0], pair[1].loops, pair[1].guard)
    ):
        group = [store for _, store in run]
        if not any(store in found for store in group):
            found |= _custom_accumulations(group)
    return found


def _same_element(load: Access, store: Access) -> bool:
    same_place = load.storage is store.storage and load.index == store.index
    if not same_place or load.loops != store.loops:
        return False
    return not any(load.order < other.order < store.order for other in store.storage.stores)


def _custom_accumulations(stores: Sequence[Access]) -> dict[Access, Accumulation]:
    values = [store.value for store in stores if store.value]
    slots: dict[Value, Value] = {}
    for load in (load for value in values for load in loads_in(value)):
        for position, store in enumerate(stores):
            if _same_element(load, store):
                slots[make(Loaded, load)] = make(Slot, "total", position)
            elif load.storage is store.storage:
                return {}
    if not slots:
        return {}
    terms = [_own_term(value, slots) for value in values]
    names = {_shape(term): make(Slot, "term", n) for n, term in enumerate(terms) if term}

    def abstract(node: Value) -> Value:
        if isinstance(node, Apply) and _holds_total(node, slots):
            return apply(node.op, *map(abstract, node.args))
        return slots.get(node) or names.get(_shape(node), node)

    try:
        reducer = Reducer.of([abstract(value) for value in values])
    except Undecided:
        return {}
    if not all(terms) or not is_custom(reducer.op):
        return {}
    packed = reducer.pack([term for term in terms if term])
    return {store: Accumulation(reducer, packed, n) for n, store in enumerate(stores)}


def _holds_total(node: Value, totals: Mapping[Value, Value]) -> bool:
    return any(each in totals for each in walk(node))


def _own_term(value: Value, totals: Mapping[Value, Value]) -> Value | None:
    """The operand that stands beside the total, as `k` does in `select(test, total, k)`."""
    if isinstance(value, Apply) and _holds_total(value, totals):
        args = value.args[1:] if value.op == "select" else value.args
        return next((arg for arg in args if not _holds_total(arg, totals)), None)
    return None


def _shape(node: Value) -> object:
    """Equal for two copies of one expression, whose loads are different objects."""
    if isinstance(node, Loaded):
        return node.load.storage, node.load.index
    if isinstance(node, Apply | When):
        return node.op if isinstance(node, Apply) else node.cond, *map(_shape, node.children)
    return node


def _spell(node: Value) -> str:
    if isinstance(node, Apply):
        return f"{node.op}({', '.join(map(_spell, node.args))})"
    if isinstance(node, Slot | Constant):
        return repr(node)
    raise Undecided("a reducer uses more than its operands")


def _is_order_free(results: Sequence[Value]) -> bool:
    """Tries every order and grouping of three operands from a small grid, ties included."""

    def evaluate(node: Value, sides: Mapping[str, Sequence[float]]) -> float:
        if isinstance(node, Apply):
            return compute(node.op, [evaluate(arg, sides) for arg in node.args])
        if isinstance(node, Slot) and node.role in sides:
            return sides[node.role][node.position]
        return node.number if isinstance(node, Constant) else float("nan")

    def combine(total: Sequence[float], term: Sequence[float]) -> list[float]:
        return [evaluate(result, {"total": total, "term": term}) for result in results]

    grid = list(itertools.islice(itertools.product((2.0, 3.0), repeat=len(results)), 4))
    pairs = {(a, b): combine(a, b) for a in grid for b in grid}
    return all(
        all(x == y for x, y in zip(pairs[a, b], pairs[b, a], strict=True))
        and all(combine(pairs[a, b], c) == combine(a, pairs[b, c]) for c in grid)
        for a, b in pairs
    )
