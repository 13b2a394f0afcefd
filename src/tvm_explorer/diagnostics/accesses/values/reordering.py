"""The conditions under which the later passes keep the values of the structured form.

Vectorization and virtual threads interleave the iterations of a loop, and storage reuse puts two
buffers in one place. TVM does so without checking that nothing is overwritten too early.
"""

import itertools
from collections.abc import Iterator

from tvm_explorer.diagnostics.accesses.forms import Forms
from tvm_explorer.diagnostics.accesses.integers.conditions import FALSE, TRUE, equal
from tvm_explorer.diagnostics.accesses.model import pairs
from tvm_explorer.diagnostics.accesses.model.expressions import Fold, walk
from tvm_explorer.diagnostics.accesses.model.program import (
    Access,
    Loop,
    LoopKind,
    Storage,
    common_depth,
)

_INTERLEAVED = (LoopKind.VECTOR, LoopKind.VIRTUAL_THREAD)


def hazards(forms: Forms) -> Iterator[str]:
    for storage in forms.structured.storages:
        loops = {
            loop: level
            for store in storage.stores
            for level, loop in enumerate(store.loops)
            if loop.kind in _INTERLEAVED
        }
        for loop, level in loops.items():
            if not _may_interleave(forms, storage, loop, level):
                yield f"iterations of {loop.var.name} may use the same slot of {storage.name}"
    for storage in forms.kernels.storages:
        for first, second in _tenants(forms, storage):
            if _clobbers(forms, first, second) or _clobbers(forms, second, first):
                yield f"{first.name} and {second.name} share memory while both may be in use"


def _may_interleave(forms: Forms, storage: Storage, loop: Loop, level: int) -> bool:
    stores = [store for store in storage.stores if loop in store.loops]
    loads = [load for load in storage.loads if loop in load.loops]
    is_inside = storage.depth > level
    is_reduced = any(isinstance(node, Fold) for s in stores if s.value for node in walk(s.value))
    if is_reduced and any(_tells_apart(forms, store, loop) for store in stores):
        # A cross-thread reduction has one result, however many lanes or virtual threads use it.
        return False
    if is_inside and loop.kind is LoopKind.VIRTUAL_THREAD:
        # Virtual threads get a copy each only if an index or a value tells them apart.
        if not any(loop.var in store.guard.variables for store in stores):
            return True
        return any(_tells_apart(forms, store, loop) for store in stores) or (
            forms.dataflow.depends_on_element_only(stores, level)
        )

    def collide(first: Access, second: Access) -> bool:
        theirs = pairs.copies(second.variables_within(level))
        cond = pairs.meet(first, second, theirs) & pairs.differ([loop], theirs)
        return not forms.solver.is_impossible(cond)

    if any(collide(store, load) for store in stores for load in loads):
        return is_inside and forms.dataflow.depends_on_element_only(stores, level)
    return all(
        not collide(*pair) or forms.dataflow.depends_on_element_only(pair, level)
        for pair in itertools.combinations_with_replacement(stores, 2)
    )


def _tells_apart(forms: Forms, store: Access, loop: Loop) -> bool:
    return loop.var in store.address.variables | forms.dataflow.stored(store).variables


def _tenants(forms: Forms, storage: Storage) -> Iterator[tuple[Storage, Storage]]:
    """Pairs of the structured form's buffers that were given overlapping parts of this storage."""
    reach: dict[Storage, tuple[float, float]] = {}
    for store in storage.stores:
        low, high = (end * store.element_bytes for end in store.address.bounds)
        for source in forms.before_flattening(store) if store.site else ():
            known = reach.get(source.storage, (low, high))
            reach[source.storage] = min(low, known[0]), max(high, known[1])
    for first, second in itertools.combinations(reach, 2):
        if reach[first][0] <= reach[second][1] and reach[second][0] <= reach[first][1]:
            yield first, second


def _clobbers(forms: Forms, intruder: Storage, victim: Storage) -> bool:
    """Whether a store to one buffer can fall between a store and a load of the other."""
    born = min(store.order for store in victim.stores)
    for store, load in itertools.product(intruder.stores, victim.loads):
        depth = common_depth(store, load)
        level = min(victim.depth, depth)
        if depth == level:
            if born < store.order < load.order:
                return True
            continue
        theirs = pairs.copies(load.variables_within(level))
        same_slot = equal(store.address, load.address.substitute(theirs))
        in_text = TRUE if store.order < load.order else FALSE
        sooner = pairs.earlier_iteration(store.loops[level:depth], theirs, in_text)
        both_run = store.guard & load.guard.substitute(theirs)
        if not forms.solver.is_impossible(same_slot & both_run & sooner):
            return True
    return False
