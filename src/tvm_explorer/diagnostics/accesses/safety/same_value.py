"""Decides whether threads that write one place at once all write the same value."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from tvm_explorer.diagnostics.accesses.findings import Finding
from tvm_explorer.diagnostics.accesses.forms import Forms
from tvm_explorer.diagnostics.accesses.integers.clock import (
    OutOfTime,
    seconds_left,
    time_limit,
)
from tvm_explorer.diagnostics.accesses.integers.search import by_stride, points
from tvm_explorer.diagnostics.accesses.integers.solver import Point, Undecided
from tvm_explorer.diagnostics.accesses.model.program import Access, LoopKind, common_depth
from tvm_explorer.diagnostics.accesses.replay import witnesses
from tvm_explorer.diagnostics.accesses.replay.tracer import Tracer
from tvm_explorer.diagnostics.accesses.replay.traces import Trace
from tvm_explorer.diagnostics.accesses.replay.writers import whole_box
from tvm_explorer.diagnostics.accesses.safety.races import Conflict, same_iteration
from tvm_explorer.diagnostics.accesses.values.proof import stays_in_shape

_SEARCH_SHARE = 0.4


def find_disagreement(
    forms: Forms, conflict: Conflict, example: Point, thorough: bool
) -> Point | Finding | None:
    """Two instances with different values, or the fault that one value shows. None if all agree."""
    if forms.kernels.gaps:
        raise Undecided(forms.kernels.gaps[0])
    name = conflict.first.access.name
    doubt = Undecided(f"threads write the same element of {name}, perhaps with different values")
    try:
        with time_limit(seconds_left() * _SEARCH_SHARE):
            return _search(forms, conflict, example, thorough, doubt)
    except OutOfTime:
        raise doubt from None


def _search(
    forms: Forms, conflict: Conflict, example: Point, thorough: bool, doubt: Undecided
) -> Point | Finding | None:
    sizes = forms.sizes_at(example)
    tracer = Tracer(sizes)
    certain = thorough and not sizes and not forms.kernels.reads_data
    others = _all_pairs(conflict, sizes) if thorough else ()
    for point in itertools.chain([example], others):
        mine, theirs = conflict.instances(sizes | point)
        for one in conflict.first.members_at(mine):
            for other in conflict.second.members_at(theirs):
                values = _lasting(forms, tracer, one, mine), _lasting(forms, tracer, other, theirs)
                for value in values:
                    if value.undefined:
                        return witnesses.unwritten_read(forms, tracer, value)
                if witnesses.really_differ(*values):
                    return sizes | point
                certain &= values[0].fingerprint == values[1].fingerprint
    if not certain:
        raise doubt
    return None


def _lasting(forms: Forms, tracer: Tracer, store: Access, point: Point) -> Trace:
    """What the thread leaves in the element by its next barrier. No one sees the values before."""
    barriers = [barrier for barrier in forms.kernels.barriers if barrier.kernel is store.kernel]
    concurrent = (LoopKind.BLOCK, LoopKind.PARALLEL)
    depth = max(
        store.kernel.depth if store.kernel else 0,
        *(n + 1 for n, loop in enumerate(store.loops) if loop.kind in concurrent),
        *(common_depth(store, barrier) for barrier in barriers),
        store.storage.depth,
    )
    places = [a for a in forms.kernels.accesses if a.kernel is store.kernel] if store.kernel else []
    end = places[-1].order + 1 if places else 2**62
    end = next((barrier.order for barrier in barriers if barrier.order > store.order), end)
    later = replace(store, loops=store.loops[:depth], order=end, value=None)
    last = tracer.writers.last(later, point, store.address.at(point), own=True)
    is_superseded = last and common_depth(last[0], later) == depth
    return tracer.stored(*last) if last and is_superseded else tracer.stored(store, point)


def _all_pairs(conflict: Conflict, sizes: Point) -> Iterator[Point]:
    first, second = conflict.first.access, conflict.second.access
    box = whole_box(first, sizes)
    for var, ends in whole_box(second, sizes).items():
        (copy,) = conflict.theirs.get(var, var.term).variables
        box[copy] = ends
    order = [
        *by_stride(first.address),
        *by_stride(second.address.substitute(conflict.theirs)),
        *box,
    ]
    return points(conflict.cond, box, list(dict.fromkeys(order)))


def provably_agree(forms: Forms, conflict: Conflict) -> bool:
    try:
        return _have_one_value(forms, conflict)
    except Undecided:
        return False


def _have_one_value(forms: Forms, conflict: Conflict) -> bool:
    """Whether the value depends only on the element and on loops where both threads agree."""
    first, second = conflict.first.access, conflict.second.access
    if forms.structured.gaps:
        return False
    ones, others = forms.before_flattening(first), forms.before_flattening(second)
    stores = list(dict.fromkeys([*ones, *others]))
    if not (ones and others) or len({store.storage for store in stores}) != 1:
        return False
    storage, kernel = stores[0].storage, stores[0].kernel
    if not stays_in_shape(storage, forms.solver):
        return False
    lowered = {key: loop for key, loop in first.named_loops.items() if loop in second.loops}
    keys = {loop: key for key, loop in stores[0].named_loops.items()}
    outside = max(storage.depth, kernel.depth if kernel else 0)
    level = 0
    for loop in stores[0].loops[: min(common_depth(stores[0], store) for store in stores)]:
        if counterpart := lowered.get(keys[loop]):
            if not forms.solver.implies(conflict.cond, same_iteration(conflict, counterpart)):
                break
        elif loop.kind is LoopKind.VECTOR or level >= outside:
            break
        level += 1
    return forms.dataflow.depends_on_element_only(stores, level, in_the_end=True)
