"""Finds what each read sees, as an expression over the function's inputs.

A read is resolved by walking back in time, one loop level after the other, and asking of each store
on the way which of its iterations wrote the element. Threads run each statement in step, which is
one of the orders that they really can run in, and as good as any other when there is no race.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tvm_explorer.diagnostics.accesses.integers.conditions import (
    TRUE,
    Cond,
    all_of,
    less,
    not_negative,
)
from tvm_explorer.diagnostics.accesses.integers.inversion import Solution, project, solve
from tvm_explorer.diagnostics.accesses.integers.solver import Solver
from tvm_explorer.diagnostics.accesses.integers.terms import INFINITY, Term, Var, below, number
from tvm_explorer.diagnostics.accesses.model import pairs
from tvm_explorer.diagnostics.accesses.model.expressions import (
    Apply,
    Constant,
    Elsewhere,
    Fold,
    Input,
    Loaded,
    Undefined,
    Unknown,
    Value,
    When,
    apply,
    make,
    substitute,
    when,
)
from tvm_explorer.diagnostics.accesses.model.program import (
    Access,
    LoopKind,
    Program,
    Storage,
    common_depth,
)
from tvm_explorer.diagnostics.accesses.model.reducers import (
    find_accumulations,
    is_custom,
    whole_tuple,
)

_PIPELINE_DEPTH = 5
"""How many iterations back a value is followed."""


@dataclass(frozen=True)
class _Effect:
    """What some stores do to one element: replace it where `cond` holds, or add `value` to it."""

    cond: Cond
    value: Value
    adds_by: Access | None = None

    def substitute(self, values: dict[Var, Term]) -> "_Effect":
        return _Effect(self.cond.substitute(values), substitute(self.value, values), self.adds_by)


class Dataflow:
    def __init__(self, program: Program, solver: Solver) -> None:
        self._solver = solver
        self.accumulations = find_accumulations(program)
        self._elements: dict[Storage, tuple[Var, ...]] = {}
        self._stored: dict[Access, Value] = {}
        self._reads: dict[Access, Value] = {}
        self._effects: dict[tuple[tuple[Access, ...], int], list[_Effect]] = {}

    def element(self, storage: Storage) -> tuple[Var, ...]:
        """The index of any one element."""
        if storage not in self._elements:
            self._elements[storage] = tuple(below("element", n) for n in storage.shape)
            for var in self._elements[storage]:
                if var.limit and storage.depth:
                    var.limit = None
        return self._elements[storage]

    def result(self, storage: Storage, index: tuple[Term, ...], facts: Cond) -> Value:
        """What an argument holds in the end."""
        at_the_end = Access(
            (), facts, None, 2**62, storage, storage.name, index, 0, None, None, None
        )
        return self._read(at_the_end)

    def stored(self, store: Access) -> Value:
        """The value that a store writes, or the term that it adds."""
        if store not in self._stored:
            self._stored[store] = make(Unknown, f"{store.name} is computed by a recurrence")
            value = self.accumulations[store].term if store in self.accumulations else store.value
            assert value is not None
            self._stored[store] = self._resolve(value)
        return self._stored[store]

    def depends_on_element_only(self, stores: Sequence[Access], level: int) -> bool:
        """Whether all these stores give an element one value, within the first loops."""
        if any(store in self.accumulations for store in stores):
            return False
        values = {self._assignment(store, level, exact_order=False)[0].value for store in stores}
        return len(values) == 1 and not values.pop().has_gap

    def _resolve(self, value: Value) -> Value:
        match value:
            case Loaded():
                if value.load not in self._reads:
                    self._reads[value.load] = self._read(value.load)
                return self._reads[value.load]
            case Apply():
                return whole_tuple(apply(value.op, *map(self._resolve, value.args)))
            case When():
                return when(value.cond, self._resolve(value.then), self._resolve(value.other))
            case Fold():
                binders = tuple(var.copy() for var in value.binders)
                theirs = {var: copy.term for var, copy in zip(value.binders, binders, strict=True)}
                body = substitute(self._resolve(value.body), theirs)
                return make(Fold, value.op, binders, value.cond.substitute(theirs), body)
            case Elsewhere():
                return make(Unknown, "values are shuffled between lanes or threads by hand")
        return value

    def _read(self, load: Access) -> Value:
        storage, facts = load.storage, load.guard
        position = storage.position
        value = make(Undefined, load) if position is None else make(Input, position, load.index)
        if not storage.stores:
            return value
        seen: list[_Effect] = []
        # The history reads `unmet` as it goes, to stop once nothing older can matter.
        unmet = [facts]
        for effect in self._history(load, unmet):
            if effect.adds_by:
                assert isinstance(effect.value, Fold)
                seen.append(replace(effect, value=self._tidy(effect.value, facts)))
                continue
            if self._solver.implies(unmet[0], effect.cond):
                value = effect.value
                break
            if not self._solver.is_impossible(unmet[0] & effect.cond):
                cond = self._solver.simplify(effect.cond, unmet[0])
                seen.append(replace(effect, cond=cond))
                unmet[0] &= ~cond
        for effect in reversed(seen):
            if effect.adds_by:
                value = self._add(effect.adds_by, value, effect.value)
            else:
                value = when(effect.cond, effect.value, value)
        return value

    def _tidy(self, fold: Fold, facts: Cond) -> Value:
        """Drop from a fold's condition what holds anyway; it would hide that two folds are equal."""
        kept = all_of(
            part
            for part in fold.cond.conjuncts
            if not (part.variables.isdisjoint(fold.binders) and self._solver.implies(facts, part))
        )
        return make(Fold, fold.op, fold.binders, kept, fold.body)

    def _add(self, store: Access, total: Value, terms: Value) -> Value:
        accumulation = self.accumulations[store]
        if not is_custom(accumulation.reducer.op):
            return apply(accumulation.reducer.op, total, terms)
        if isinstance(total, Constant):
            return accumulation.reducer.unpack(terms, accumulation.position)
        return make(Unknown, f"the reduction into {store.name} does not start from a constant")

    def _history(self, load: Access, unmet: list[Cond]) -> Iterator[_Effect]:
        """What happened to the element before the read, latest first."""
        storage = load.storage
        here = dict(zip(self.element(storage), load.index, strict=True))
        depths = {store: common_depth(store, load) for store in storage.stores}
        for level in range(len(load.loops), storage.depth - 1, -1):
            before = tuple(s for s, d in depths.items() if d == level and s.order < load.order)
            for effect in self._effects_of(before, level):
                yield effect.substitute(here)
            # Iterations of the other kinds of loop never see each other's stores, or they race.
            if level == storage.depth or load.loops[level - 1].kind is not LoopKind.SERIAL:
                continue
            var = load.loops[level - 1].var
            inside = tuple(store for store, depth in depths.items() if depth >= level)
            for distance in range(1, _PIPELINE_DEPTH + 2):
                if not any(self._reaches(s, load, level, distance, unmet[0]) for s in inside):
                    break
                if distance > _PIPELINE_DEPTH or any(s in self.accumulations for s in inside):
                    reason = f"{load.name} carries values between iterations of {var.name}"
                    yield _Effect(TRUE, make(Unknown, reason))
                    return
                back = var.term - distance
                for effect in self._effects_of(inside, level):
                    moved = effect.substitute({**here, var: back})
                    yield replace(moved, cond=not_negative(back) & moved.cond)

    def _reaches(self, store: Access, load: Access, level: int, distance: int, facts: Cond) -> bool:
        """Whether the store may have written the element at least `distance` iterations ago."""
        theirs = pairs.copies(store.variables_within(level - 1))
        var = load.loops[level - 1].var
        long_ago = less(theirs[var] + distance - 1, var.term)
        return not self._solver.is_impossible(facts & pairs.meet(load, store, theirs) & long_ago)

    def _effects_of(self, stores: tuple[Access, ...], level: int) -> list[_Effect]:
        """The effects, latest first, of all iterations of these stores below the first loops."""
        if stores and (stores, level) not in self._effects:
            self._effects[stores, level] = self._summarise(stores, level)
        return self._effects[stores, level] if stores else []

    def _summarise(self, stores: Sequence[Access], level: int) -> list[_Effect]:
        groups: list[list[Access]] = []
        for store in stores:
            first = groups[-1][0] if groups else None
            starts_it = first and first not in self.accumulations and store in self.accumulations
            if first and starts_it and _restart_depth(first, store) > level:
                groups[-1].append(store)
            else:
                groups.append([store])
        for n, group in enumerate(groups):
            earlier = [store for each in groups[:n] for store in each]
            if not all(self._keep_order(a, b, level) for a in earlier for b in group):
                return [_Effect(TRUE, make(Unknown, f"stores to {stores[0].name} interleave"))]
        effects: list[_Effect] = []
        for first, *updates in reversed(groups):
            if first in self.accumulations:
                effects.append(_Effect(TRUE, self._terms(first, level), first))
                continue
            effect, exact = self._assignment(first, level, updates)
            effects.append(effect)
            if not exact:
                reason = f"it is not known which elements of {first.name} are written"
                effects.append(_Effect(TRUE, make(Unknown, reason)))
        return effects

    def _keep_order(self, earlier: Access, later: Access, level: int) -> bool:
        mine, theirs = self.accumulations.get(earlier), self.accumulations.get(later)
        if mine and theirs and mine.reducer == theirs.reducer:
            return True
        return self._solver.is_impossible(pairs.overtakes(later, earlier, level))

    def _writers(self, store: Access, level: int) -> Solution:
        self._solver.check_time()
        element = self.element(store.storage)
        equations = [term - var.term for term, var in zip(store.index, element, strict=True)]
        return solve(store.variables_within(level), equations, store.guard)

    def _terms(self, update: Access, level: int) -> Fold:
        writers = self._writers(update, level)
        body = substitute(self.stored(update), writers.values)
        return Fold(self.accumulations[update].reducer.op, writers.free, writers.cond, body)

    def _assignment(
        self, store: Access, level: int, updates: Sequence[Access] = (), exact_order: bool = True
    ) -> tuple[_Effect, bool]:
        """The effect of a store and of the reduction that it starts, and if `cond` is exact."""
        writers = self._writers(store, level)
        value = substitute(self.stored(store), writers.values)
        if updates:
            depth = min(_restart_depth(store, update) for update in updates)
            restarts = self._writers(store, depth)
            started = project(restarts.cond, restarts.free)[0]
            for n, update in enumerate(updates):
                terms = self._terms(update, depth)
                in_order = all(self._keep_order(s, update, depth) for s in (store, *updates[:n]))
                if not (in_order and self._solver.implies(terms.cond, started)):
                    reason = f"{store.name} may be added to before it is set, or be reset halfway"
                    return _Effect(TRUE, make(Unknown, reason)), True
                moved = substitute(terms, writers.values)
                assert isinstance(moved, Fold)
                value = self._add(update, value, self._tidy(moved, writers.cond))
        if exact_order:
            value = substitute(value, _last_iterations(store, level, writers))
        if not value.variables.isdisjoint(writers.free):
            value = make(Unknown, f"an element of {store.name} is written with several values")
        cond, exact = project(writers.cond, writers.free)
        return _Effect(cond, value), exact


def _restart_depth(start: Access, update: Access) -> int:
    """How many loops surround the whole of a reduction."""
    own = all_of(part for part in start.guard.conjuncts if part not in update.guard.conjuncts)
    shared = start.loops[: common_depth(start, update)]
    return next((n for n, loop in enumerate(shared) if loop.var in own.variables), len(shared))


def _last_iterations(store: Access, level: int, writers: Solution) -> dict[Var, Term]:
    """Where a serial loop only repeats a store, its last iteration decides."""
    last = {}
    for loop in store.loops[level:]:
        repeats = all(loop.var not in each.variables for each in (*store.index, store.guard))
        if loop.kind is LoopKind.SERIAL and repeats and loop.var.high < INFINITY:
            (copy,) = writers.values[loop.var].variables
            last[copy] = number(int(loop.var.high))
    return last
