"""Rolls the unrolled copies of an access back into one, so that it is checked once."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tvm_explorer.diagnostics.accesses.integers.solver import Point
from tvm_explorer.diagnostics.accesses.integers.terms import Term, Var
from tvm_explorer.diagnostics.accesses.model.program import Access, Program, Storage


@dataclass(frozen=True, eq=False)
class Family:
    """Copies that differ by a constant offset, with no barrier between them."""

    access: Access
    members: Sequence[Access]
    phase: int
    """The number of barriers before them in the text."""

    def members_at(self, point: Point) -> list[Access]:
        address = self.access.address.at(point)
        return [member for member in self.members if member.address.at(point) == address]


def roll_up(program: Program, storage: Storage) -> list[Family]:
    barriers = [barrier.order for barrier in program.barriers]
    groups: dict[tuple[object, ...], list[Access]] = {}
    for a in sorted((*storage.stores, *storage.loads), key=lambda access: access.order):
        index = (*a.index[:-1], a.index[-1] - a.index[-1].constant) if a.index else ()
        where = (a.kernel, a.loops, a.guard, bisect(barriers, a.order))
        key = (a.is_store, a.site, a.element_bytes, a.lane, index, *where)
        groups.setdefault(key, []).append(a)
    families = []
    for members in groups.values():
        first, phase = members[0], bisect(barriers, members[0].order)
        if len(members) == 1 or not first.index:
            families.append(Family(first, members, phase))
            continue
        last = first.index[-1]
        for offset in lattices(sorted({member.index[-1].constant for member in members})):
            index = (*first.index[:-1], last - last.constant + offset)
            rolled = replace(first, index=index, unrolled=tuple(offset.variables))
            families.append(Family(rolled, members, phase))
    return families


def lattices(offsets: list[int]) -> Iterator[Term]:
    """Terms in new variables whose values are, all together, exactly these offsets."""
    if len(offsets) == 1:
        yield Term({}, offsets[0])
        return
    step = offsets[1] - offsets[0]
    runs = [[offsets[0]]]
    for offset in offsets[1:]:
        if offset == runs[-1][-1] + step:
            runs[-1].append(offset)
        else:
            runs.append([offset])
    for length in sorted({len(run) for run in runs}):
        for start in lattices([run[0] for run in runs if len(run) == length]):
            yield start + Var("copy", 0, length - 1).term * step if length > 1 else start
