"""Conditions on integer terms, with negations pushed to the leaves."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from enum import Enum

from tvm_explorer.diagnostics.accesses.integers.clock import (
    check_time,
)
from tvm_explorer.diagnostics.accesses.integers.terms import (
    INFINITY,
    ZERO,
    Quotient,
    Term,
    Var,
    choose,
)


class Test(Enum):
    NOT_NEGATIVE = ">="
    ZERO = "="
    ALL = "and"
    ANY = "or"


class Cond:
    __slots__ = ("_hash", "is_false", "is_true", "parts", "term", "test", "variables")

    def __init__(self, test: Test, term: Term = ZERO, parts: tuple[Cond, ...] = ()) -> None:
        self.test, self.term, self.parts = test, term, parts
        self.is_true = test is Test.ALL and not parts
        self.is_false = test is Test.ANY and not parts
        self.variables: frozenset[Var] = (
            frozenset().union(*[part.variables for part in parts]) if parts else term.variables
        )
        self._hash = hash(frozenset(parts) if parts else term)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Cond)
            and self.test is other.test
            and self.term == other.term
            and frozenset(self.parts) == frozenset(other.parts)
        )

    def __repr__(self) -> str:
        if self.test in (Test.ALL, Test.ANY):
            return f"{self.test.value}{list(self.parts)}"
        return f"{self.term} {self.test.value} 0"

    def __and__(self, other: Cond) -> Cond:
        return self if other.is_true else other if self.is_true else all_of((self, other))

    def __or__(self, other: Cond) -> Cond:
        return any_of((self, other))

    def __invert__(self) -> Cond:
        if self.test is Test.NOT_NEGATIVE:
            return not_negative(-self.term - 1)
        if self.test is Test.ZERO:
            return not_negative(self.term - 1) | not_negative(-self.term - 1)
        return (any_of if self.test is Test.ALL else all_of)(~part for part in self.parts)

    @property
    def conjuncts(self) -> tuple[Cond, ...]:
        return self.parts if self.test is Test.ALL else (self,)

    def is_order(self, larger: Term, smaller: Term) -> bool:
        """Whether this is the condition `larger >= smaller`."""
        return self == not_negative(larger - smaller)

    def substitute(self, values: Mapping[Var, Term]) -> Cond:
        if values.keys().isdisjoint(self.variables):
            return self
        if self.parts:
            return _join(self.test, (part.substitute(values) for part in self.parts))
        term = self.term.substitute(values)
        return is_zero(term) if self.test is Test.ZERO else not_negative(term)

    def at(self, point: Mapping[Var, int]) -> bool:
        if self.test is Test.NOT_NEGATIVE:
            return self.term.at(point) >= 0
        if self.test is Test.ZERO:
            return self.term.at(point) == 0
        return (all if self.test is Test.ALL else any)(part.at(point) for part in self.parts)


TRUE, FALSE = Cond(Test.ALL), Cond(Test.ANY)


def not_negative(term: Term) -> Cond:
    low, high = term.bounds
    if low >= 0 or high < 0:
        return TRUE if low >= 0 else FALSE
    if high == 0:
        return is_zero(term)
    if (step := math.gcd(*term.parts.values())) > 1:
        term = Term({atom: k // step for atom, k in term.parts.items()}, term.constant // step)
    quotients = [atom for atom in term.parts if type(atom) is Quotient]
    if len(quotients) == 1 and quotients[0].bottom.bounds[0] >= 1:
        # TVM divides guards through by common factors; undo that, so that they match the indices.
        quotient = quotients[0]
        sign = term.parts[quotient]
        rest = term.plus(quotient.term, -sign)
        if abs(sign) == 1 and not any(quotient in getattr(a, "factors", ()) for a in rest.parts):
            if sign == 1:
                return not_negative(rest * quotient.bottom + quotient.top)
            return not_negative((rest + 1) * quotient.bottom - quotient.top - 1)
    return Cond(Test.NOT_NEGATIVE, term)


def is_zero(term: Term) -> Cond:
    low, high = term.bounds
    if low > 0 or high < 0 or low == high:
        return TRUE if low == 0 else FALSE
    step = math.gcd(*term.parts.values())
    if term.constant % step:
        return FALSE
    if term.parts[min(term.parts, key=lambda atom: atom.rank)] < 0:
        step = -step
    if step != 1:
        term = Term({atom: k // step for atom, k in term.parts.items()}, term.constant // step)
    return Cond(Test.ZERO, term)


def equal(left: Term, right: Term) -> Cond:
    return is_zero(left - right)


def less(left: Term, right: Term) -> Cond:
    return not_negative(right - left - 1)


def within(term: Term, extent: Term) -> Cond:
    return not_negative(term) & less(term, extent)


def in_range(var: Var, value: Term) -> Cond:
    """That `value` is one that the variable can take."""
    conds = [not_negative(value - int(var.low))] if var.low > -INFINITY else []
    if var.high < INFINITY:
        conds.append(not_negative(-value + int(var.high)))
    if var.limit:
        conds.append(less(value, var.limit))
    return all_of(conds)


def minimum(left: Term, right: Term) -> Term:
    return choose(not_negative(right - left), left, right)


def maximum(left: Term, right: Term) -> Term:
    return choose(not_negative(left - right), left, right)


def all_of(conds: Iterable[Cond]) -> Cond:
    return _join(Test.ALL, conds)


def any_of(conds: Iterable[Cond]) -> Cond:
    return _join(Test.ANY, conds)


def _join(test: Test, conds: Iterable[Cond]) -> Cond:
    check_time()
    parts: dict[Cond, None] = {}
    for cond in conds:
        if cond.test is test:
            parts.update(dict.fromkeys(cond.parts))
        elif cond.is_true or cond.is_false:
            return cond
        else:
            parts[cond] = None
    if not parts:
        return TRUE if test is Test.ALL else FALSE
    return next(iter(parts)) if len(parts) == 1 else Cond(test, ZERO, tuple(parts))
