"""Finds the one store that a given read sees."""

from collections.abc import Iterable, Sequence

from tvm_explorer.diagnostics.accesses.integers.search import Box, Inverse, points, span
from tvm_explorer.diagnostics.accesses.integers.solver import Point
from tvm_explorer.diagnostics.accesses.integers.terms import Var
from tvm_explorer.diagnostics.accesses.model.program import Access, Sharing, Storage, common_depth

Instance = tuple[Access, Point]
_Time = tuple[int, ...]


def whole_box(access: Access, symbols: Point) -> Box:
    box = {var: (value, value) for var, value in symbols.items()}
    for loop in sorted((*access.loops, *access.threads), key=lambda loop: loop.order):
        box[loop.var] = 0, max(span(loop.extent, box)[1] - 1, 0)
    for var in filter(None, (access.lane, *access.unrolled)):
        box[var] = 0, int(var.high)
    return box


class Writers:
    def __init__(self, symbols: Point) -> None:
        self._symbols = symbols
        self._boxes: dict[Access, Box] = {}
        self._inverses: dict[Access, Inverse] = {}
        self._deciding: dict[Storage, frozenset[Var]] = {}
        self._candidates: dict[tuple[object, ...], list[Instance]] = {}

    def box(self, access: Access) -> Box:
        if access not in self._boxes:
            self._boxes[access] = whole_box(access, self._symbols)
        return self._boxes[access]

    def last(self, load: Access, point: Point, address: int, own: bool = False) -> Instance | None:
        """With `own`, only stores by the reading thread itself count."""
        storage = load.storage
        copy = [loop.var for loop in load.loops[: None if own else storage.depth]]
        if own or storage.sharing is Sharing.THREAD:
            copy += [axis.var for axis in load.threads]
        context = {var: point[var] for var in copy}
        options = [
            (_time(store, {var: high for var, (_, high) in box.items()}), store, box)
            for store, pinned in self._reaching(load, address, context)
            for box in self._boxes_before(store, pinned | context, load, point)
        ]
        best: tuple[_Time, Instance] | None = None
        for latest, store, box in sorted(options, key=lambda option: option[0], reverse=True):
            if best and best[0] >= latest:
                break
            found = {var: high for var, (_, high) in box.items()}
            if not store.guard.at(found):
                runs = next(points(store.guard, box, store.variables), None)
                if runs is None:
                    continue
                found |= runs
                latest = _time(store, found)
            if best is None or latest > best[0]:
                best = latest, (store, found)
        return best[1] if best else None

    def anywhere(self, load: Access, address: int) -> Iterable[Instance]:
        """Instances that write this address in any copy of the storage, at any time."""
        for store, pinned in self._reaching(load, address, {}):
            box = self.box(store) | {var: (value, value) for var, value in pinned.items()}
            if (runs := next(points(store.guard, box, store.variables), None)) is not None:
                yield store, self._symbols | runs

    def _reaching(self, load: Access, address: int, context: Point) -> Sequence[Instance]:
        """The stores that can form this address, with the variables that it pins down."""
        storage = load.storage
        if storage not in self._deciding:
            used = (store.address.variables for store in storage.stores)
            self._deciding[storage] = frozenset().union(*used)
        fixed = {var: (x, x) for var, x in context.items() if var in self._deciding[storage]}
        key = (storage, load.element_bytes, address, *fixed.items())
        if key not in self._candidates:
            found = self._candidates[key] = []
            for store in storage.stores:
                low, high = store.address.bounds
                if store.element_bytes == load.element_bytes and low <= address <= high:
                    if store not in self._inverses:
                        self._inverses[store] = Inverse(store.address)
                    found += [
                        (store, pinned)
                        for pinned in self._inverses[store](address, self.box(store) | fixed)
                        if not store.guard.variables <= pinned.keys() or store.guard.at(pinned)
                    ]
        return self._candidates[key]

    def _boxes_before(
        self, store: Access, pinned: Point, load: Access, now: Point
    ) -> Iterable[Box]:
        """The store's instances before the read, one box for each loop in which they may lag."""
        box = self.box(store) | {var: (value, value) for var, value in pinned.items()}
        for loop in store.loops[: common_depth(store, load)]:
            (low, high), current = box[loop.var], now[loop.var]
            if low < current:
                yield box | {loop.var: (low, min(high, current - 1))}
            if not low <= current <= high:
                return
            box[loop.var] = current, current
        if store.order < load.order:
            yield box


def _time(access: Access, point: Point) -> _Time:
    time = [n for loop in access.loops for n in (loop.order, point[loop.var])]
    return *time, access.order, point[access.lane] if access.lane else 0
