"""Integer terms in a normal form: a constant plus multiples of variables, quotients and products.

There is no remainder in the normal form. `x % c` is `x - c * (x // c)`, so that the digits of a
split or fused loop cancel by plain addition.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from tvm_explorer.diagnostics.accesses.integers.clock import check_time

if TYPE_CHECKING:
    from tvm_explorer.diagnostics.accesses.integers.conditions import Cond

Bound = int | float
"""An integer, or an infinity."""
INFINITY = math.inf
_ranks = itertools.count()
_atoms: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_AtomT = TypeVar("_AtomT", bound="Atom")


class Atom:
    """What a term is linear in. Equal atoms are one object."""

    def __init__(self, low: Bound, high: Bound, variables: frozenset[Var]) -> None:
        self.low, self.high, self.variables = low, high, variables
        self.rank = next(_ranks)

    @property
    def term(self) -> Term:
        return Term({self: 1})

    def substitute(self, values: Mapping[Var, Term]) -> Term:
        raise NotImplementedError

    def at(self, point: Mapping[Var, int]) -> int:
        raise NotImplementedError


class Var(Atom):
    """A variable. Terms are simplified on the assumption that it is within its range."""

    def __init__(self, name: str, low: Bound, high: Bound, limit: Term | None = None) -> None:
        super().__init__(low, high, frozenset())
        self.variables = frozenset([self])
        self.name = name
        self.limit = limit
        """A symbolic size that the variable stays below."""

    def copy(self) -> Var:
        return Var(self.name, self.low, self.high, self.limit)

    def substitute(self, values: Mapping[Var, Term]) -> Term:
        return values[self]

    def at(self, point: Mapping[Var, int]) -> int:
        return point[self]

    def __repr__(self) -> str:
        return self.name


class Quotient(Atom):
    """Division that rounds down."""

    def __init__(self, top: Term, bottom: Term) -> None:
        low, high = top.bounds
        if bottom.is_constant:
            low, high = (x if abs(x) == INFINITY else x // bottom.constant for x in (low, high))
        elif bottom.bounds[0] >= 1 and high < 0:
            high = -1
        elif bottom.bounds[0] >= 0:
            low, high = min(low, 0), max(high, 0)
        else:
            low, high = -INFINITY, INFINITY
        super().__init__(low, high, top.variables | bottom.variables)
        self.top, self.bottom = top, bottom

    def substitute(self, values: Mapping[Var, Term]) -> Term:
        return self.top.substitute(values) // self.bottom.substitute(values)

    def at(self, point: Mapping[Var, int]) -> int:
        bottom = self.bottom.at(point)
        return self.top.at(point) // bottom if bottom else 0

    def __repr__(self) -> str:
        return f"({self.top})//({self.bottom})"


class Remainder(Atom):
    """Occurs only in `Term.digits`."""

    def __init__(self, top: Term, bottom: Term) -> None:
        super().__init__(0, bottom.bounds[1] - 1, top.variables | bottom.variables)
        self.top, self.bottom = top, bottom

    def at(self, point: Mapping[Var, int]) -> int:
        return self.top.at(point) % self.bottom.at(point)

    def __repr__(self) -> str:
        return f"({self.top})%({self.bottom})"


class Product(Atom):
    def __init__(self, *factors: Atom) -> None:
        low: Bound = 1
        high: Bound = 1
        for factor in factors:
            ends = [x * y if x and y else 0 for x in (low, high) for y in (factor.low, factor.high)]
            low, high = min(ends), max(ends)
        super().__init__(low, high, frozenset().union(*(f.variables for f in factors)))
        self.factors = factors

    def substitute(self, values: Mapping[Var, Term]) -> Term:
        return math.prod((f.term.substitute(values) for f in self.factors), start=ONE)

    def at(self, point: Mapping[Var, int]) -> int:
        return math.prod(factor.at(point) for factor in self.factors)

    def __repr__(self) -> str:
        return "*".join(map(repr, self.factors))


class Choice(Atom):
    """A minimum, a maximum or a select."""

    def __init__(self, cond: Cond, then: Term, other: Term) -> None:
        (a, b), (c, d) = then.bounds, other.bounds
        low, high = min(a, c), max(b, d)
        if cond.is_order(other, then):
            high = min(b, d)
        elif cond.is_order(then, other):
            low = max(a, c)
        super().__init__(low, high, cond.variables | then.variables | other.variables)
        self.cond, self.then, self.other = cond, then, other

    def substitute(self, values: Mapping[Var, Term]) -> Term:
        then, other = self.then.substitute(values), self.other.substitute(values)
        return choose(self.cond.substitute(values), then, other)

    def at(self, point: Mapping[Var, int]) -> int:
        return (self.then if self.cond.at(point) else self.other).at(point)

    def __repr__(self) -> str:
        return f"({self.then} if {self.cond} else {self.other})"


class Opaque(Atom):
    """A number of which nothing is known, but that it is the same wherever it stands."""


def interned(kind: Callable[..., _AtomT], *fields: Any, **unkeyed: Any) -> _AtomT:
    key = (kind, *fields)
    atom: _AtomT | None = _atoms.get(key)
    if atom is None:
        atom = _atoms[key] = kind(*fields, **unkeyed)
    return atom


class Term:
    __slots__ = ("_bounds", "_digits", "_hash", "_variables", "constant", "parts")

    def __init__(self, parts: dict[Atom, int], constant: int = 0) -> None:
        self.parts, self.constant = parts, constant
        self._hash: int | None = None
        self._variables: frozenset[Var] | None = None
        self._bounds: tuple[Bound, Bound] | None = None
        self._digits: Term | None = None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.parts.items()), self.constant))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Term)
            and self.constant == other.constant
            and self.parts == other.parts
        )

    def __repr__(self) -> str:
        words = [repr(a) if k == 1 else f"{k}*{a!r}" for a, k in self.parts.items()]
        return " + ".join(words + [str(self.constant)] * bool(self.constant or not words))

    @property
    def is_constant(self) -> bool:
        return not self.parts

    @property
    def variables(self) -> frozenset[Var]:
        if self._variables is None:
            self._variables = frozenset().union(*[atom.variables for atom in self.parts])
        return self._variables

    def plus(self, other: Term, times: int) -> Term:
        parts = self.parts.copy()
        for atom, k in other.parts.items():
            if total := parts.get(atom, 0) + k * times:
                parts[atom] = total
            else:
                parts.pop(atom, None)
        return Term(parts, self.constant + other.constant * times)

    def __add__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            return Term(self.parts, self.constant + other)
        return self.plus(other, 1)

    def __sub__(self, other: Term | int) -> Term:
        return self + -other if isinstance(other, int) else self.plus(other, -1)

    def __neg__(self) -> Term:
        return self * -1

    def __mul__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            parts = {atom: k * other for atom, k in self.parts.items()} if other else {}
            return Term(parts, self.constant * other)
        if not other.parts:
            return self * other.constant
        total = other * self.constant
        for atom, k in self.parts.items():
            row = {_product(factors(atom) + factors(b)): m for b, m in other.parts.items()}
            total = total.plus(Term(row), k).plus(atom.term, k * other.constant)
        return total

    def __floordiv__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            return _divide(self, other)
        return _divide_symbolic(self, other) if other.parts else _divide(self, other.constant)

    def __mod__(self, other: Term | int) -> Term:
        return self - (self // other) * other

    def select(self, keep: Callable[[Atom, int], bool]) -> Term:
        """Some of the parts, without the constant."""
        return Term({atom: k for atom, k in self.parts.items() if keep(atom, k)})

    def substitute(self, values: Mapping[Var, Term]) -> Term:
        if values.keys().isdisjoint(self.variables):
            return self
        total = Term({}, self.constant)
        for atom, k in self.parts.items():
            untouched = values.keys().isdisjoint(atom.variables)
            total = total.plus(atom.term if untouched else atom.substitute(values), k)
        return total

    def at(self, point: Mapping[Var, int]) -> int:
        total = self.constant
        for atom, k in self.parts.items():
            total += k * atom.at(point)
        return total

    @property
    def bounds(self) -> tuple[Bound, Bound]:
        if self._bounds is None:
            self._bounds = self.plain_bounds()
            if (digits := self.digits) is not self:
                low, high = digits.plain_bounds()
                self._bounds = max(low, self._bounds[0]), min(high, self._bounds[1])
        return self._bounds

    def plain_bounds(self) -> tuple[Bound, Bound]:
        """The bounds if the atoms were independent."""
        low: Bound = self.constant
        high: Bound = self.constant
        for atom, k in self.parts.items():
            low += k * (atom.low if k > 0 else atom.high)
            high += k * (atom.high if k > 0 else atom.low)
        return low, high

    @property
    def digits(self) -> Term:
        """The same number, with remainders wherever they make the atoms more independent."""
        if self._digits is not None:
            return self._digits
        quotients = [atom for atom in self.parts if type(atom) is Quotient]
        if not quotients:
            return self
        quotients = [quotient for quotient in quotients if quotient.bottom.is_constant]
        quotients.sort(key=lambda quotient: (quotient.bottom.constant, quotient.rank))
        # The digits of one variable come off from the lowest. Those of a sum may not be in order.
        best = self
        for quotient in quotients:
            best = next(_with_remainder(best, quotient), best)
        if _spread(best) > _spread(self) or len(quotients) > 1 or best is self:
            greedy = self
            for quotient in reversed(quotients):
                greedy = min((*_with_remainder(greedy, quotient), greedy), key=_spread)
            best = min(best, greedy, key=_spread)
        self._digits = best
        return best

    def without_remainders(self) -> Term:
        total = self
        for atom, k in self.parts.items():
            if type(atom) is Remainder:
                total = total.plus(atom.top % atom.bottom - atom.term, k)
        return total


def number(value: int) -> Term:
    return Term({}, value)


ZERO, ONE = number(0), number(1)


def below(name: str, extent: Term) -> Var:
    """A new variable that runs from 0 to `extent - 1`."""
    return Var(name, 0, max(extent.bounds[1] - 1, 0), None if extent.is_constant else extent)


def choose(cond: Cond, then: Term, other: Term) -> Term:
    if cond.is_true or then == other:
        return then
    return other if cond.is_false else interned(Choice, cond, then, other).term


def factors(atom: Atom) -> tuple[Atom, ...]:
    return atom.factors if type(atom) is Product else (atom,)


def _product(atoms: Iterable[Atom]) -> Atom:
    ordered = sorted(atoms, key=lambda atom: atom.rank)
    return ordered[0] if len(ordered) == 1 else interned(Product, *ordered)


def _spread(term: Term) -> Bound:
    return sum(abs(k) * min(atom.high - atom.low, 2**70) for atom, k in term.parts.items())


def _with_remainder(term: Term, quotient: Quotient) -> Iterator[Term]:
    """Rewrite `term` by `x % c = x - c * quotient`, for each `x` that it is the top digit of."""
    divisor, weight = quotient.bottom.constant, term.parts.get(quotient, 0)
    radices = {divisor}
    for atom, k in term.parts.items():
        if type(atom) is Quotient and atom is not quotient:
            radices.update((abs(weight // k), divisor // (atom.bottom.constant or 1)))
    for radix in sorted(radix for radix in radices if radix > 1 and divisor % radix == 0):
        top = quotient.top // (divisor // radix)
        shared = [(term.parts[atom], k) for atom, k in top.parts.items() if atom in term.parts]
        if shared:
            shared.sort(key=lambda pair: abs(pair[1]))
            zero = interned(Remainder, top, number(radix)).term.plus(quotient.term, radix) - top
            for times in dict.fromkeys(
                m // k for m, k in [*shared, (-weight, radix)] if m % k == 0
            ):
                if times:
                    yield term.plus(zero, times)


def _divide(top: Term, divisor: int) -> Term:
    if divisor == 1:
        return top
    if divisor <= 0:
        return _divide(-top, -divisor) if divisor else ZERO
    check_time()
    low, high = top.bounds
    if high - low < divisor and low // divisor == high // divisor:
        return number(int(low // divisor))
    whole = {atom: k // divisor for atom, k in top.parts.items() if k % divisor == 0}
    if whole or not 0 <= top.constant < divisor:
        rest = top.select(lambda atom, _: atom not in whole) + top.constant % divisor
        return Term(whole, top.constant // divisor) + _divide(rest, divisor)
    for step in common_steps(top, divisor):
        # Digits below a common factor of the rest and the divisor cannot change the quotient.
        coarse = {atom: k // step for atom, k in top.parts.items() if k % step == 0}
        low, high = top.plus(Term(coarse), -step).bounds
        if high - low < step and low // step == high // step:
            return _divide(Term(coarse, int(low // step)), divisor // step)
    inner = [atom for atom in top.parts if type(atom) is Quotient]
    if len(inner) == 1 and top.parts[inner[0]] == 1 and inner[0].bottom.is_constant:
        scale = inner[0].bottom.constant
        return _divide(inner[0].top.plus(top - inner[0].term, scale), divisor * scale)
    return interned(Quotient, top, number(divisor)).term


def common_steps(term: Term, start: int = 0) -> list[int]:
    """The common factors above 1 of `start` and the largest coefficients, largest first."""
    sizes = sorted(map(abs, term.parts.values()), reverse=True)
    steps = itertools.accumulate(sizes, math.gcd, initial=start)
    return [step for step in dict.fromkeys(steps) if step > 1 and step != start]


def _divide_symbolic(top: Term, bottom: Term) -> Term:
    if bottom.bounds[0] < 1:
        return interned(Quotient, top, bottom).term
    if (scale := math.gcd(bottom.constant, *bottom.parts.values())) > 1:
        return top // scale // (bottom // scale)
    lead = max(bottom.parts, key=lambda atom: (len(factors(atom)), atom.rank))
    whole = ZERO
    for atom, k in top.parts.items():
        left = list(factors(atom))
        if k % bottom.parts[lead] == 0 and all(_take(left, f) for f in factors(lead)):
            whole = whole.plus(_product(left).term if left else ONE, k // bottom.parts[lead])
    rest = top - whole * bottom
    if is_never_negative(rest) and is_never_negative(bottom - rest - 1):
        return whole
    if len(rest.parts) > len(top.parts):
        whole, rest = ZERO, top
    quotient = interned(Quotient, rest, bottom)
    return whole + (int(quotient.low) if quotient.low == quotient.high else quotient.term)


def multiples_of(factor: Atom, term: Term) -> Term:
    """The `x` in `term = factor * x + the parts without that factor`."""
    total = ZERO
    for atom, k in term.parts.items():
        left = list(factors(atom))
        if _take(left, factor):
            total = total.plus(_product(left).term if left else ONE, k)
    return total


def _take(atoms: list[Atom], atom: Atom) -> bool:
    found = atom in atoms
    if found:
        atoms.remove(atom)
    return found


def is_never_negative(term: Term) -> bool:
    """Whether that follows from the variables' ranges, symbolic limits included."""
    if term.bounds[0] >= 0:
        return True
    check_time()
    for var in sorted(term.variables, key=lambda var: -var.rank):
        holding = [factors(atom) for atom in term.parts if var in atom.variables]
        if any([f for f in each if var in f.variables] != [var] for each in holding):
            continue
        slope = term.substitute({var: ONE}) - term.substitute({var: ZERO})
        if var.low > -INFINITY and is_never_negative(slope):
            return is_never_negative(term.substitute({var: number(int(var.low))}))
        if (var.limit or var.high < INFINITY) and is_never_negative(-slope):
            last = var.limit - 1 if var.limit else number(int(var.high))
            return is_never_negative(term.substitute({var: last}))
    return False
