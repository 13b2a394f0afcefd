"""A quick, incomplete test that a condition has no solution: intervals and mixed-radix digits."""

import math
from collections.abc import Iterable, Sequence

from tvm_explorer.diagnostics.accesses.integers.conditions import (
    FALSE,
    Cond,
    Test,
    all_of,
    in_range,
    is_zero,
    not_negative,
)
from tvm_explorer.diagnostics.accesses.integers.terms import (
    INFINITY,
    Bound,
    Product,
    Term,
    Var,
    common_steps,
    is_never_negative,
    multiples_of,
)

_ROUNDS = 24
_CASES = 12


def inequalities(cond: Cond) -> list[Term]:
    """Terms that are not negative where `cond` holds."""
    terms = []
    for part in cond.conjuncts:
        if part.test is Test.NOT_NEGATIVE:
            terms.append(part.term)
        elif part.test is Test.ZERO:
            terms += [part.term, -part.term]
    return terms


def upper_bound(term: Term, facts: Sequence[Term]) -> Bound:
    """Adding a multiple of a fact can only raise a term; add those that lower its bound."""
    best = term.bounds[1]
    for _ in range(len(facts)):
        start = term
        for fact in facts:
            ratios = {
                -term.parts[atom] // k
                for atom, k in fact.parts.items()
                if term.parts.get(atom, 0) * k < 0
            }
            base = term
            for times in ratios:
                candidate = base.plus(fact, max(times, 1))
                high = candidate.bounds[1]
                if high < best or (high == INFINITY == best and _simpler(candidate, term)):
                    term, best = candidate, high
        if term is start:
            break
    return best


def _simpler(candidate: Term, term: Term) -> bool:
    def unbounded(each: Term) -> int:
        return sum(abs(a.high if k > 0 else a.low) == INFINITY for a, k in each.parts.items())

    return unbounded(candidate) < unbounded(term)


def bounds_given(term: Term, facts: Sequence[Term]) -> tuple[Bound, Bound]:
    return (-upper_bound(-term, facts), upper_bound(term, facts)) if facts else term.bounds


def cuts(term: Term, facts: Sequence[Term]) -> Iterable[tuple[int, Term, Bound, Bound]]:
    """Ways to write a term as `step * coarse + fine`, with the bounds of `fine`."""
    digits = term.digits
    for step in common_steps(digits):
        coarse = Term({atom: k // step for atom, k in digits.parts.items() if k % step == 0})
        fine = digits.plus(coarse, -step)
        low, high = fine.plain_bounds()
        if high - low >= step:
            tighter = bounds_given(fine.without_remainders(), facts)
            low, high = max(low, tighter[0]), min(high, tighter[1])
        if high - low < INFINITY:
            yield step, coarse.without_remainders(), low, high


def symbolic_cuts(term: Term) -> Iterable[tuple[Term, Term, Term]]:
    """Ways to write a term as `step * coarse + fine`, where the step is a symbolic size."""
    products = (atom for atom in term.parts if isinstance(atom, Product))
    sizes = dict.fromkeys(f for atom in products for f in atom.factors if f.low >= 1)
    for size in sizes:
        coarse = multiples_of(size, term)
        scale = math.gcd(coarse.constant, *coarse.parts.values())
        yield size.term * scale, coarse // scale, term - size.term * coarse


def follows(term: Term, facts: Sequence[Term]) -> bool:
    """Whether the term is not negative."""
    return is_never_negative(term) or upper_bound(-term, facts) <= 0


def refutes(cond: Cond, cases: int = _CASES) -> bool:
    for _ in range(_ROUNDS):
        if cond.is_false or cond.is_true:
            return cond.is_false
        simpler = _use_an_equation(cond)
        if simpler is None:
            break
        cond = simpler
    facts = inequalities(cond)
    for index, fact in enumerate(facts):
        if upper_bound(fact, facts[:index] + facts[index + 1 :]) < 0:
            return True
    choices = [part for part in cond.conjuncts if part.test is Test.ANY]
    if not choices:
        return False
    choice = choices[-1]
    rest = all_of(part for part in cond.conjuncts if part is not choice)
    left = cases // len(choice.parts)
    return cases > 0 and all(refutes(rest & part, left) for part in choice.parts)


def _use_an_equation(cond: Cond) -> Cond | None:
    """A condition that is satisfiable if this one is, with equations cut up or eliminated."""
    equations = [part for part in cond.conjuncts if part.test is Test.ZERO]
    others = [part for part in cond.conjuncts if part.test is not Test.ZERO]
    facts = [part.term for part in others if part.test is Test.NOT_NEGATIVE]
    # Cutting comes first: eliminating a quotient would hide the remainders beside it.
    cut = all_of(_digit_by_digit(equation, facts) for equation in equations)
    if cut.is_false:
        return cut
    equations = sorted(cut.conjuncts, key=lambda part: len(part.term.parts))
    if renaming := _renaming(equations):
        ranges = (in_range(var, value) for var, value in renaming.items())
        return all_of((*ranges, *(part.substitute(renaming) for part in (*equations, *others))))
    for equation in equations:
        rest = all_of(part for part in (*equations, *others) if part is not equation)
        if simpler := _eliminate(equation.term, rest):
            return simpler
    return None


def _digit_by_digit(equation: Cond, facts: Sequence[Term]) -> Cond:
    if equation.test is not Test.ZERO or len(equation.term.parts) < 2:
        return equation
    term = equation.term
    pieces = None
    for step, coarse, low, high in cuts(term, facts):
        first, last = -(int(high) // step), -int(low) // step
        if first > last:
            return FALSE
        fine = term.plus(coarse, -step)
        if first == last and fine.parts and coarse.parts:
            pieces = is_zero(coarse - first), is_zero(fine + first * step)
            break
    for size, coarse, fine in () if pieces else symbolic_cuts(term):
        if follows(size - fine - 1, facts) and follows(size + fine - 1, facts):
            pieces = is_zero(coarse), is_zero(fine)
            break
    if pieces is None or equation in pieces:
        return equation
    return all_of(_digit_by_digit(piece, facts) for piece in pieces)


def _renaming(equations: Sequence[Cond]) -> dict[Var, Term]:
    """The variables that equal a constant or another variable plus a constant."""
    values: dict[Var, Term] = {}
    used: set[Var] = set()
    for equation in equations:
        term = equation.term
        is_plain = len(term.parts) <= 2 and all(type(atom) is Var for atom in term.parts)
        if is_plain and used.isdisjoint(term.variables):
            var = max(term.variables, key=lambda var: var.rank)
            if abs(sign := term.parts[var]) == 1:
                values[var] = var.term.plus(term, -sign)
                used |= term.variables
    return values


def _eliminate(zero: Term, rest: Cond) -> Cond | None:
    for atom in sorted(zero.parts, key=lambda atom: (not isinstance(atom, Var), -atom.rank)):
        if abs(sign := zero.parts[atom]) != 1:
            continue
        value = atom.term.plus(zero, -sign)
        if isinstance(atom, Var):
            if atom not in value.variables:
                return in_range(atom, value) & rest.substitute({atom: value})
        elif any(atom in part.term.parts for part in rest.conjuncts if part.test is Test.ZERO):
            return all_of(
                (is_zero if part.test is Test.ZERO else not_negative)(
                    part.term.plus(zero, -sign * part.term.parts[atom])
                )
                if atom in part.term.parts
                else part
                for part in rest.conjuncts
            )
    return None
