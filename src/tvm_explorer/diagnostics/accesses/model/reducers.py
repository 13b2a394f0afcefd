"""Recognises the stores that add a term to a running total, for any commutative reducer."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tvm_explorer.diagnostics.accesses.integers.conditions import Cond
from tvm_explorer.diagnostics.accesses.integers.solver import Undecided
from tvm_explorer.diagnostics.accesses.integers.terms import Var
from tvm_explorer.diagnostics.accesses.model.arithmetic import compute
from tvm_explorer.diagnostics.accesses.model.expressions import (
    COMMUTATIVE,
    Apply,
    Constant,
    Fold,
    Loaded,
    Unknown,
    Value,
    When,
    apply,
    loads_in,
    make,
    walk,
    when,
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
class Accumulation:
    op: str
    """One of `COMMUTATIVE`, or a text that spells out a reducer of tuples."""
    term: Value
    position: int = 0
    """Which of a tuple's totals the store holds."""

    def add(self, total: Value, terms: Value) -> Value:
        """The stored total once `terms` are added to it."""
        if not is_custom(self.op):
            return apply(self.op, total, terms)
        if isinstance(total, When):
            return when(total.cond, self.add(total.then, terms), self.add(total.other, terms))
        if isinstance(total, Apply) and total.op == f"{_PART}{self.position}":
            terms = apply(self.op, total.args[0], terms)
        elif not isinstance(total, Constant):
            # A constant is the reducer's identity: TVM declares it so, and copies it freely.
            return total if total.has_gap else make(Unknown, "a reduction has an unknown start")
        return apply(f"{_PART}{self.position}", terms)


def fold_all(
    results: Sequence[Value], operands: Sequence[Value], binders: tuple[Var, ...], cond: Cond
) -> list[Value]:
    """The totals of a reducer whose results are written in "total" and "term" slots."""
    ops = [_plain_op(result, position) for position, result in enumerate(results)]
    if all(ops):
        return [make(Fold, op, binders, cond, x) for op, x in zip(ops, operands, strict=True)]
    whole = make(Fold, _custom_op(results), binders, cond, apply(TUPLE, *operands))
    return [apply(f"{_PART}{position}", whole) for position in range(len(results))]


def _plain_op(result: Value, position: int) -> str | None:
    slots = {make(Slot, "total", position), make(Slot, "term", position)}
    if isinstance(result, Apply) and result.op in COMMUTATIVE and set(result.args) == slots:
        return result.op
    return None


def _custom_op(results: Sequence[Value]) -> str:
    if not _is_order_free(results):
        raise Undecided("a reduction's result may depend on the order of its terms")
    return _CUSTOM + ", ".join(map(_spell, results))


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
                    found[store] = Accumulation(value.op, term)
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
        op = _custom_op([abstract(value) for value in values])
    except Undecided:
        return {}
    if not all(terms):
        return {}
    packed = apply(TUPLE, *filter(None, terms))
    return {store: Accumulation(op, packed, n) for n, store in enumerate(stores)}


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
