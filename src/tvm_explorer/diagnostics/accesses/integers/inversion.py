"""Solves index equations for loop variables: which iterations touch a given element?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tvm_explorer.diagnostics.accesses.integers.conditions import (
    TRUE,
    Cond,
    Test,
    all_of,
    any_of,
    in_range,
    is_zero,
    not_negative,
)
from tvm_explorer.diagnostics.accesses.integers.refutation import cuts, follows, symbolic_cuts
from tvm_explorer.diagnostics.accesses.integers.terms import (
    INFINITY,
    Atom,
    Product,
    Quotient,
    Remainder,
    Term,
    Var,
    number,
)


@dataclass(frozen=True)
class Solution:
    """The points `free` where `cond` holds map one to one, by `values`, onto the solutions."""

    values: dict[Var, Term]
    free: tuple[Var, ...]
    """New variables, never the unknowns themselves."""
    cond: Cond


def solve(unknowns: Sequence[Var], equations: Iterable[Term], guard: Cond = TRUE) -> Solution:
    """All values of `unknowns`, within their ranges, that satisfy `guard` and zero the terms."""
    return _System(unknowns, equations, guard).solve()


class _System:
    def __init__(self, unknowns: Sequence[Var], equations: Iterable[Term], guard: Cond) -> None:
        self._open = dict.fromkeys(unknowns)
        self._unknowns = tuple(unknowns)
        self._values: dict[Var, Term] = {}
        self._free: list[Var] = []
        self._digits: dict[tuple[Term, Term], tuple[Var, Var]] = {}
        self._quotients: dict[Term, Var] = {}
        self._conds = [part for part in guard.conjuncts if part.test is not Test.ZERO]
        self._facts = [part.term for part in self._conds if part.test is Test.NOT_NEGATIVE]
        self._equations: list[Term] = []
        for term in (*equations, *(p.term for p in guard.conjuncts if p.test is Test.ZERO)):
            linear = self._name_digits(term)
            self._equations.append(linear)

    def _name_digits(self, term: Term) -> Term:
        """Replace quotients and remainders of unknowns by new unknowns."""
        if self._open.keys().isdisjoint(term.variables):
            return term
        total = number(term.digits.constant)
        for atom, k in term.digits.parts.items():
            total = total.plus(self._name_digit(atom), k)
        return total

    def _name_digit(self, atom: Atom) -> Term:
        if self._open.keys().isdisjoint(atom.variables):
            return atom.term.without_remainders()
        if isinstance(atom, Product):
            total = number(1)
            for factor in atom.factors:
                total *= self._name_digit(factor)
            return total
        if not isinstance(atom, Quotient | Remainder) or atom.bottom.bounds[0] < 1:
            return atom.term
        if not self._open.keys().isdisjoint(atom.bottom.variables):
            return atom.term
        key = (atom.top, atom.bottom)
        if key not in self._digits:
            limit = None if atom.bottom.is_constant else atom.bottom
            whole = atom.top // atom.bottom
            quotient = self._quotients.setdefault(whole, Var("quotient", *whole.bounds))
            remainder = Var("remainder", 0, atom.bottom.bounds[1] - 1, limit)
            self._digits[key] = quotient, remainder
            top = self._name_digits(atom.top)
            self._open.update({quotient: None, remainder: None})
            self._equations.append(top - atom.bottom * quotient.term - remainder.term)
        return self._digits[key][isinstance(atom, Remainder)].term

    def solve(self) -> Solution:
        while self._open:
            if not self._step():
                self._release(self._least_determined())
        cond = all_of(
            [
                *(in_range(var, value) for var, value in self._values.items()),
                *map(is_zero, self._equations),
                *(cond.substitute(self._values) for cond in self._conds),
            ]
        )
        return Solution({var: self._values[var] for var in self._unknowns}, tuple(self._free), cond)

    def _unknown_part(self, term: Term) -> Term:
        return term.select(lambda atom, _: not self._open.keys().isdisjoint(atom.variables))

    def _step(self) -> bool:
        """Solve one equation for a variable, or cut one into its high and low digits."""
        pending = [(self._unknown_part(term), term) for term in self._equations]
        pending = [(part, term) for part, term in pending if part.parts]
        for part, term in sorted(pending, key=lambda pair: len(pair[0].parts)):
            known = part - term
            for size, coarse, fine in symbolic_cuts(part):
                is_digit = follows(fine, self._facts) and follows(size - fine - 1, self._facts)
                if is_digit and self._open.keys().isdisjoint(size.variables):
                    self._equations.remove(term)
                    self._equations += [coarse - known // size, fine - known % size]
                    return True
            if not all(isinstance(atom, Var) for atom in part.parts):
                continue
            if len(part.parts) == 1:
                ((var, k),) = part.parts.items()
                assert isinstance(var, Var)
                self._assign(var, known // k)
                return True
            for step, coarse, low, high in cuts(part, self._facts):
                if high - low < step:
                    fine = part.plus(coarse, -step)
                    digit = (known - int(low)) // step if fine.parts else known // step
                    pieces = [coarse - digit, fine - known.plus(digit, -step)]
                    self._equations.remove(term)
                    self._equations += pieces
                    return True
        return self._use_an_extreme(pending)

    def _use_an_extreme(self, pending: list[tuple[Term, Term]]) -> bool:
        """A sum that must be as small as it can be fixes all its variables."""
        for part, term in pending:
            low, high = term.plain_bounds()
            var = next(iter(part.parts))
            if part.parts == term.parts and isinstance(var, Var) and 0 in (low, high):
                self._assign(var, number(int(var.low if (low == 0) == (term.parts[var] > 0)
                                             else var.high)))  # fmt: skip
                return True
        return False

    def _least_determined(self) -> Var:
        """The unknown to leave free: one that no index shows, a digit, or the longest stride."""
        uses = {var: sum(var in term.variables for term in self._equations) for var in self._open}
        digits = [var for pair in self._digits.values() for var in pair if var in self._open]
        idle = [var for var in self._open if not uses[var]]
        if idle or digits:
            return min((*idle, *reversed(digits)), key=uses.__getitem__)
        return max(self._open, key=lambda v: max(abs(t.parts.get(v, 0)) for t in self._equations))

    def _release(self, var: Var) -> None:
        copy = var.copy()
        self._free.append(copy)
        self._assign(var, copy.term)

    def _assign(self, var: Var, value: Term) -> None:
        del self._open[var]
        self._values[var] = value
        change = {var: value}
        self._equations = [term.substitute(change) for term in self._equations]


def project(cond: Cond, variables: Sequence[Var]) -> tuple[Cond, bool]:
    """A condition under which `cond` holds for some values of `variables`, and if it is exact."""
    exact = True
    left = [var for var in variables if var in cond.variables]
    while left:
        var = min(left, key=lambda v: (not _is_linear(cond, v), _largest_weight(cond, v)))
        left.remove(var)
        if _is_linear(cond, var):
            cond = _eliminate(cond, var)
            continue
        tried = (
            range(int(var.low), int(min(var.high, var.low + 15)) + 1) if var.low > -INFINITY else ()
        )
        cond = any_of(cond.substitute({var: number(value)}) for value in tried)
        exact &= var.high - var.low < len(tried)
    return cond, exact


def _is_linear(cond: Cond, var: Var) -> bool:
    return all(
        not part.parts and all(a is var or var not in a.variables for a in part.term.parts)
        for part in cond.conjuncts
        if var in part.variables
    )


def _largest_weight(cond: Cond, var: Var) -> int:
    return max((abs(part.term.parts.get(var, 0)) for part in cond.conjuncts), default=0)


def _eliminate(cond: Cond, var: Var) -> Cond:
    """Fourier-Motzkin, with rounding, which makes it exact over the integers."""
    kept = [part for part in cond.conjuncts if var not in part.variables]
    terms = [var.term - int(var.low)] if var.low > -INFINITY else []
    terms += [-var.term + int(var.high)] if var.high < INFINITY else []
    for part in cond.conjuncts:
        if var in part.variables:
            terms += [part.term, -part.term] if part.test is Test.ZERO else [part.term]
    ends = [(k := term.parts[var], term.plus(var.term, -k) // abs(k)) for term in terms]
    pairs = (not_negative(a + b) for k, a in ends if k > 0 for m, b in ends if m < 0)
    return all_of((*kept, *pairs))
