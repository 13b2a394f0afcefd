"""Which barriers order which memory, and whether one stands between two accesses."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import tvm

from tvm_explorer.diagnostics.accesses.integers.conditions import (
    TRUE,
    Cond,
    all_of,
    any_of,
    equal,
    less,
)
from tvm_explorer.diagnostics.accesses.integers.terms import ZERO, Term, Var
from tvm_explorer.diagnostics.accesses.model.pairs import Copies
from tvm_explorer.diagnostics.accesses.model.program import (
    Barrier,
    Place,
    Sharing,
    Storage,
    common_depth,
)


@dataclass(frozen=True)
class Fences:
    """What a target's code generator makes of TVM's barriers."""

    orders_global_memory: bool
    drops_dynamic: bool
    warp_size: int | None
    """None where a warp's barrier is emitted as the whole block's."""

    @classmethod
    def of(cls, target: tvm.target.Target) -> "Fences":
        kind = target.kind.name
        warp_size = int(target.attrs.get("thread_warp_size", 1))
        return cls(
            orders_global_memory=kind in ("cuda", "nvptx", "rocm"),
            drops_dynamic=kind in ("opencl", "webgpu"),
            warp_size=None if kind in ("opencl", "webgpu") else warp_size,
        )

    def is_emitted(self, barrier: Barrier) -> bool:
        return not (self.drops_dynamic and barrier.scope == "shared.dyn")

    def spans_block(self, barrier: Barrier) -> bool:
        return self.is_emitted(barrier) and not (barrier.scope == "warp" and self.warp_size)

    def orders(self, barrier: Barrier, storage: Storage) -> bool:
        reaches = storage.sharing is Sharing.BLOCK or self.orders_global_memory
        return reaches and self.is_emitted(barrier)


def unordered(
    first: Place, second: Place, theirs: Copies, barriers: Sequence[Barrier], fences: Fences
) -> Cond:
    """In one block, `second` (in the variables `theirs`) follows `first` with no barrier."""
    assert first.kernel
    level = first.kernel.depth + len(first.kernel.blocks)
    depth = common_depth(first, second)
    cases, same_so_far = [], TRUE
    # The barrier that follows `first` usually settles it.
    start = bisect(barriers, first.order, key=lambda barrier: barrier.order)
    barriers = [*barriers[start:], *barriers[:start]]
    for carrier in range(level, depth + 1):
        if carrier < depth:
            var = first.loops[carrier].var
            follows = less(var.term, theirs[var])
        elif first.order <= second.order:
            follows = TRUE
        else:
            break
        passed = any_of(
            _reaches_both(barrier, theirs, fences) & runs
            for barrier in barriers
            for runs in _runs_between(barrier, first, second, theirs, carrier, depth)
        )
        cases.append(same_so_far & follows & ~passed)
        if carrier < depth:
            same_so_far &= equal(var.term, theirs[var])
    return any_of(cases)


def _reaches_both(barrier: Barrier, theirs: Copies, fences: Fences) -> Cond:
    if barrier.scope != "warp" or fences.warp_size is None or barrier.kernel is None:
        return TRUE
    warp = barrier.kernel.thread_number // fences.warp_size
    return equal(warp, warp.substitute(theirs))


def _runs_between(
    barrier: Barrier, first: Place, second: Place, theirs: Copies, carrier: int, depth: int
) -> Iterator[Cond]:
    """Conditions for the barrier's nearest instances to run.

    The accesses are in different iterations of the loop `carrier`, or in the same iteration of all
    their common loops if that is `depth`.
    """
    with_first, with_second = common_depth(barrier, first), common_depth(barrier, second)
    inner = carrier + 1 if carrier < depth else depth

    def runs(shared: int, values: dict[Var, Term]) -> Cond:
        if barrier.guard.is_true:
            return TRUE
        return barrier.guard.substitute(values | {own.var: ZERO for own in barrier.loops[shared:]})

    def as_second(shared: int) -> dict[Var, Term]:
        return {loop.var: theirs.get(loop.var, loop.var.term) for loop in second.loops[:shared]}

    if carrier == depth:
        if first.order < barrier.order < second.order:
            yield runs(with_first, {})
            yield runs(with_second, as_second(with_second))
    else:
        if with_first > carrier and barrier.order > first.order:
            yield runs(with_first, {})
        if with_second > carrier and barrier.order < second.order:
            yield runs(with_second, as_second(with_second))
        if with_first > carrier:
            var = first.loops[carrier].var
            yield less(var.term + 1, theirs[var]) & runs(inner, {var: var.term + 1})
    for n in range(inner, with_first):
        loop = first.loops[n]
        later = loop.var.term + 1
        yield less(later, loop.extent) & runs(n + 1, {loop.var: later})
    for n in range(inner, with_second):
        var = second.loops[n].var
        sooner = as_second(n) | {var: theirs[var] - 1}
        yield all_of((less(ZERO, theirs[var]), runs(n + 1, sooner)))
