"""Lists the points of a box that satisfy a condition, by bisection."""

from collections.abc import Iterator, Sequence

from tvm_explorer.diagnostics.accesses.integers.clock import (
    check_time,
)
from tvm_explorer.diagnostics.accesses.integers.conditions import Cond, Test
from tvm_explorer.diagnostics.accesses.integers.terms import (
    Atom,
    Choice,
    Opaque,
    Product,
    Quotient,
    Term,
    Var,
)

Box = dict[Var, tuple[int, int]]


def span(term: Term, box: Box) -> tuple[int, int]:
    """Bounds that are exact on a single point."""
    low = high = term.constant
    for atom, k in term.parts.items():
        a, b = box[atom] if type(atom) is Var else _atom_span(atom, box)
        low += k * (a if k > 0 else b)
        high += k * (b if k > 0 else a)
    return low, high


def _atom_span(atom: Atom, box: Box) -> tuple[int, int]:
    if isinstance(atom, Quotient):
        top, bottom = span(atom.top, box), span(atom.bottom, box)
        if bottom[0] <= 0 <= bottom[1]:
            reach = 0 if bottom == (0, 0) else max(map(abs, top))
            return -reach, reach
        ends = [x // y for x in top for y in bottom]
    elif isinstance(atom, Product):
        ends = [1]
        for factor in atom.factors:
            ends = [x * y for x in (min(ends), max(ends)) for y in span(factor.term, box)]
    elif isinstance(atom, Opaque):
        point = {var: box[var][0] for var in atom.variables if box[var][0] == box[var][1]}
        ends = [atom.at(point)] if len(point) == len(atom.variables) else [-(2**63), 2**63]
    else:
        assert isinstance(atom, Choice)
        holds = _holds(atom.cond, box)
        cases = [atom.then] * (holds is not False) + [atom.other] * (holds is not True)
        ends = [end for case in cases for end in span(case, box)]
    return min(ends), max(ends)


def _holds(cond: Cond, box: Box) -> bool | None:
    """Whether it holds everywhere in the box, or nowhere."""
    if cond.test is Test.ZERO:
        low, high = span(cond.term, box)
        return False if low > 0 or high < 0 else True if low == high else None
    if cond.test is Test.NOT_NEGATIVE:
        low, high = span(cond.term, box)
        return True if low >= 0 else False if high < 0 else None
    decisive = cond.test is Test.ANY
    answer: bool | None = not decisive
    for part in cond.parts:
        holds = _holds(part, box)
        if holds is decisive:
            return decisive
        if holds is None:
            answer = None
    return answer


def points(cond: Cond, box: Box, order: Sequence[Var]) -> Iterator[dict[Var, int]]:
    """In descending lexicographic order. `order` has all variables that the box leaves open."""
    stack = [box]
    while stack:
        check_time()
        box = stack.pop()
        holds = _holds(cond, box)
        if holds is False:
            continue
        var = next((var for var in order if box[var][0] < box[var][1]), None)
        if var is None:
            yield {var: box[var][0] for var in order}
            continue
        low, high = box[var]
        middle = high - 1 if holds or var not in cond.variables else (low + high) // 2
        stack += [{**box, var: (low, middle)}, {**box, var: (middle + 1, high)}]


class Inverse:
    """Lists the values of a term's variables that give it a certain value."""

    def __init__(self, term: Term) -> None:
        self._term, self._order = term, by_stride(term)
        self._is_linear = all(type(atom) is Var for atom in term.parts)

    def __call__(self, value: int, box: Box) -> Iterator[dict[Var, int]]:
        if not self._is_linear:
            return points(Cond(Test.ZERO, self._term - value), box, self._order)
        low, high = span(self._term, box)
        found: list[tuple[int, tuple[int, ...]]] = [(value, ())] if low <= value <= high else []
        for var in self._order:
            check_time()
            k, (first, last) = self._term.parts[var], box[var]
            low, high = low - min(k * first, k * last), high - max(k * first, k * last)
            near, far = (high, low) if k > 0 else (low, high)
            found = [
                (rest - k * x, (*values, x))
                for rest, values in found
                for x in range(max(first, -((near - rest) // k)), min(last, (rest - far) // k) + 1)
            ]
        return (dict(zip(self._order, values, strict=True)) for _, values in found)


def by_stride(term: Term) -> list[Var]:
    """The order in which bisection pins down a term's variables soonest."""
    strides: dict[Var, float] = {}

    def visit(inner: Term, scale: float) -> None:
        for atom, k in inner.parts.items():
            if isinstance(atom, Quotient):
                visit(atom.top, scale * abs(k) / (atom.bottom.constant or 1))
            else:
                for var in atom.variables:
                    strides[var] = max(strides.get(var, 0), scale * abs(k))

    visit(term, 1)
    return sorted(term.variables, key=lambda var: (-strides.get(var, 0), var.rank))
