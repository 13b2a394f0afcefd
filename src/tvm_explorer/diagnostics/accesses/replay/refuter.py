"""Looks for an element that comes out wrong. Where it can try all of them, that is a proof too."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tvm_explorer.diagnostics.accesses.findings import Finding
from tvm_explorer.diagnostics.accesses.forms import Forms
from tvm_explorer.diagnostics.accesses.integers.clock import (
    OutOfTime,
    check_time,
    seconds_left,
    time_limit,
)
from tvm_explorer.diagnostics.accesses.integers.conditions import all_of, equal
from tvm_explorer.diagnostics.accesses.integers.search import points
from tvm_explorer.diagnostics.accesses.integers.solver import Point, Undecided
from tvm_explorer.diagnostics.accesses.integers.terms import number
from tvm_explorer.diagnostics.accesses.model.expressions import loads_in
from tvm_explorer.diagnostics.accesses.model.program import Access, Sharing, Storage
from tvm_explorer.diagnostics.accesses.replay import witnesses
from tvm_explorer.diagnostics.accesses.replay.tracer import Tracer
from tvm_explorer.diagnostics.accesses.values.proof import Doubt, Suspect

_TRIED_SIZES = (2, 5, 37, 131)
"""Primes, which no tile divides."""
_SAMPLING_SHARE = 0.25
"""Of the time left, what is spent on samples where there is no hope of trying everything."""
_GARBAGE_SHARE = 0.05
_GOLDEN = (math.sqrt(5) - 1) / 2


def refute(forms: Forms, doubt: Doubt) -> Finding | None:
    """A fault, or None if there is provably none. Raises `Undecided` otherwise."""
    if gaps := forms.kernels.gaps or forms.reference.gaps:
        raise Undecided(gaps[0])
    sizes = _sizes_to_try(forms, doubt.suspects)
    complete = not forms.kernels.reads_data
    for each in sizes:
        suspects = [s for s in doubt.suspects if forms.sizes_at(s.point) == each]
        search = _Search(forms, each, seconds_left() / len(sizes))
        if finding := search.garbage() if doubt.outputs_are_right else search.run(suspects):
            return finding
        complete &= search.is_complete
    if (forms.symbols.variables or not complete) and not doubt.outputs_are_right:
        raise Undecided(doubt.reason)
    return None


def _sizes_to_try(forms: Forms, suspects: Sequence[Suspect]) -> list[Point]:
    symbols = forms.symbols.variables
    found = [forms.sizes_at(suspect.point) for suspect in suspects]
    for size in _TRIED_SIZES:
        wish = all_of(equal(var.term, number(size)) for var in symbols)
        if (point := forms.solver.example(wish)) is not None:
            found.append(forms.sizes_at(point))
    allowed = [sizes for sizes in found if forms.kernels.assumed.at(sizes)]
    return list({tuple(sizes.values()): sizes for sizes in allowed}.values())


class _Search:
    def __init__(self, forms: Forms, sizes: Point, seconds: float) -> None:
        self._forms, self._sizes, self._seconds = forms, sizes, seconds
        self._kernels = Tracer(sizes)
        self._reference = Tracer(sizes)
        self.is_complete = True

    def run(self, suspects: Sequence[Suspect]) -> Finding | None:
        forms, start = self._forms, time.monotonic()
        outputs = [
            storage
            for position, storage in forms.kernels.arguments.items()
            if storage.stores or forms.reference.arguments[position].stores
        ]
        for suspect in suspects:
            if suspect.position is not None:
                output = forms.kernels.arguments[suspect.position]
                if finding := self._check(output, suspect.address):
                    return finding
        checks = [map(self._check, itertools.repeat(out), self._addresses(out)) for out in outputs]

        elements = max((output.size.at(self._sizes) for output in outputs), default=0)
        for done, findings in enumerate(_in_turns(checks), 1):
            if finding := next(filter(None, findings), None):
                return finding
            spent = time.monotonic() - start
            if spent > self._seconds * _SAMPLING_SHARE and spent / done * elements > self._seconds:
                self.is_complete = False
                break
        return self.garbage()

    def garbage(self) -> Finding | None:
        """An unwritten value in memory that threads share, though no output may depend on it."""
        exposed = [store for store in self._forms.kernels.accesses if _may_expose_garbage(store)]
        checks = [map(self._check_store, itertools.repeat(s), self._instances(s)) for s in exposed]
        with suppress(OutOfTime), time_limit(self._seconds * _GARBAGE_SHARE):
            return next(filter(None, itertools.chain.from_iterable(_in_turns(checks))), None)
        return None

    def _addresses(self, output: Storage) -> Iterator[int]:
        """All of them, starting with the ends and then spread evenly."""
        size = output.size.at(self._sizes)
        step = next(n for n in itertools.count(int(size * _GOLDEN) or 1) if math.gcd(n, size) == 1)
        yield size - 1
        yield from (n * step % size for n in range(size))

    def _instances(self, store: Access) -> Iterator[Point]:
        box, order = self._kernels.writers.box(store), store.variables
        yield from points(store.guard, box, order)

    def _check_store(self, store: Access, point: Point) -> Finding | None:
        trace = self._kernels.stored(store, self._sizes | point)
        return (
            witnesses.unwritten_read(self._forms, self._kernels, trace) if trace.undefined else None
        )

    def _check(self, output: Storage, address: int) -> Finding | None:
        assert output.position is not None
        forms = self._forms
        check_time()
        got = self._kernels.result(output, address)
        if got.undefined:
            return witnesses.unwritten_read(forms, self._kernels, got)
        if not forms.has_serial_meaning:
            return None
        want = self._reference.result(forms.reference.arguments[output.position], address)
        if got.fingerprint == want.fingerprint:
            return None
        if want.undefined:
            raise Undecided("the original function reads an element that it never wrote")
        self.is_complete = False
        return witnesses.Comparison(forms, self._kernels, output, address).finding(got, want)


def _may_expose_garbage(access: Access) -> bool:
    """An unwritten value is harmless only while it stays in one thread's registers."""
    if access.value is None or access.storage.sharing is Sharing.THREAD or access.site is None:
        return False
    return any(load.storage.position is None for load in loads_in(access.value))


def _in_turns(checks: Sequence[Iterator[Finding | None]]) -> Iterator[Iterator[Finding | None]]:
    """Rounds that take one step of each check that is not finished."""
    active = dict.fromkeys(checks)

    def one_round() -> Iterator[Finding | None]:
        for check in list(active):
            try:
                yield next(check)
            except StopIteration:
                del active[check]

    while active:
        yield one_round()
