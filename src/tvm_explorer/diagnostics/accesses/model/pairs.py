"""Conditions on two instances of statements: the second has copies of the loop variables."""

from collections.abc import Iterable, Mapping, Sequence

from tvm_explorer.diagnostics.accesses.integers.conditions import (
    FALSE,
    Cond,
    all_of,
    any_of,
    equal,
    less,
)
from tvm_explorer.diagnostics.accesses.integers.solver import Point
from tvm_explorer.diagnostics.accesses.integers.terms import Term, Var
from tvm_explorer.diagnostics.accesses.model.program import Access, Loop, common_depth

Copies = Mapping[Var, Term]


def copies(variables: Iterable[Var]) -> dict[Var, Term]:
    return {var: var.copy().term for var in variables}


def meet(first: Access, second: Access, theirs: Copies) -> Cond:
    """Both run, and touch the same memory."""
    guards = first.guard & second.guard.substitute(theirs)
    if first.element_bytes != second.element_bytes:
        mine = first.address * first.element_bytes
        other = second.address.substitute(theirs) * second.element_bytes
        overlap = less(mine, other + second.element_bytes) & less(other, mine + first.element_bytes)
        return overlap & guards
    pairs = zip(first.index, second.index, strict=True)
    return all_of(equal(mine, other.substitute(theirs)) for mine, other in pairs) & guards


def differ(loops: Iterable[Loop], theirs: Copies) -> Cond:
    return any_of(~equal(loop.var.term, theirs[loop.var]) for loop in loops)


def earlier_iteration(loops: Sequence[Loop], theirs: Copies, otherwise: Cond = FALSE) -> Cond:
    """The first instance is in an earlier iteration, or in the same one and `otherwise`."""
    cond = otherwise
    for loop in reversed(loops):
        mine, other = loop.var.term, theirs[loop.var]
        cond = less(mine, other) | (equal(mine, other) & cond)
    return cond


def overtakes(later: Access, earlier: Access, level: int) -> Cond:
    """The statement that is later in the text gets to an element first, in an earlier iteration."""
    shared = later.loops[level : common_depth(later, earlier)]
    if not shared:
        return FALSE
    theirs = copies(earlier.variables_within(level))
    return meet(later, earlier, theirs) & earlier_iteration(shared, theirs)


def second_instance(point: Point, theirs: Copies) -> Point:
    """`point` with the second instance's values in the original variables."""
    return point | {var: point.get(next(iter(copy.variables)), 0) for var, copy in theirs.items()}
