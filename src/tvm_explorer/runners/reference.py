"""The right values: the original function, run serially on the CPU, once for each set of sizes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.runners import samples, tolerance
from tvm_explorer.runners.given import Inputs
from tvm_explorer.runners.serial import (
    compile_serial,
    serial_function,
    with_random_rounding,
    without_blocks,
)
from tvm_explorer.runners.signature import Array, Tensor, is_float, tensors_of
from tvm_explorer.runners.usage import read_usage

_CACHE_BYTES = 256 << 20
_CACHE_ENTRIES = 16
_QUICK_STEPS = 10**8
_SAFE_FRACTION_OF_A_TERM = 0.05
_SLACK_FACTOR = 6


@dataclass(frozen=True)
class Trial:
    before: list[Array]
    after: list[Array]
    relative_errors: list[float]
    exact: bool
    """Whether the inputs were chosen so that no sum rounds."""


class Reference:
    """Making one allocates and computes nothing."""

    def __init__(self, func: tirx.PrimFunc, sizes: Mapping[str, Number], inputs: Inputs) -> None:
        self.func, self.sizes, self.inputs = func, dict(sizes), inputs
        self._serial = serial_function(func, sizes)
        self.tensors = tensors_of(func, sizes)
        self._buffers = tensors_of(self._serial, {})
        self.intermediates = self._buffers[len(self.tensors) :]
        self._usage = read_usage(without_blocks(self._serial))
        self._elementwise_error = tolerance.elementwise_error(self._usage)
        self.relative_error = self._elementwise_error + tolerance.summation_error(self._usage)
        for position in inputs.keys() & (self._usage.written_first - self._usage.read):
            raise ExplorerError(
                f"{self.tensors[position].name} is an output, so it takes no array."
            )

    @cached_property
    def has_finite_results(self) -> bool:
        """Random inputs are chosen for it; the user's own are as they are."""
        trial = self._inexact_trial
        results = (
            new for old, new in zip(trial.before, trial.after, strict=True) if new is not old
        )
        return not (self.inputs and any(map(_count_not_finite, results)))

    @cached_property
    def trials(self) -> list[Trial]:
        """Random inputs; then, if their tolerance could hide a term, inputs that add up exactly."""
        before, after = self._finite_run()
        count = len(self.tensors)
        trials = [Trial(before, after[:count], [self.relative_error] * count, exact=False)]
        if self._could_hide_a_term(after) and (exact := self._exact_trial()):
            # The last trial's values are those that are timed.
            trials.insert(0 if self.inputs else 1, exact)
        return trials

    def first_difference(
        self, trial: Trial, results: Sequence[Array], tensors: Sequence[Tensor]
    ) -> str | None:
        """A sentence about the first result that is wrong, with the names in `tensors`."""
        for position, (actual, expected) in enumerate(zip(results, trial.after, strict=True)):
            is_input = expected is trial.before[position]
            relative = 0.0 if is_input else trial.relative_errors[position]
            mismatch = tolerance.compare(actual, expected, relative, None)
            rounds = self._usage.float_dtypes and not (trial.exact or is_input)
            if mismatch and mismatch.could_be_rounding and rounds:
                mismatch = tolerance.compare(actual, expected, relative, self._slack[position])
            if mismatch:
                return tolerance.explain(mismatch, tensors[position], actual, expected)
        return None

    @property
    def _inexact_trial(self) -> Trial:
        return next(trial for trial in self.trials if not trial.exact)

    @cached_property
    def _compiled(self) -> Any:
        return compile_serial(self._serial)

    def _inputs(self, floats: samples.FloatSampler, outputs: set[int]) -> list[Array]:
        return [
            samples.unwritten(tensor)
            if position in outputs
            else samples.sample(tensor, position, floats, self._usage.index_limits.get(position))
            for position, tensor in enumerate(self.tensors)
        ]

    def _run(self, program: Callable[..., None], before: list[Array], *scalars: int) -> list[Array]:
        """Every buffer afterwards, intermediates last. One that did not change is not copied."""
        arguments = [tvm.runtime.tensor(array) for array in before]
        arguments += [tvm.runtime.tensor(samples.unwritten(it)) for it in self.intermediates]
        program(*arguments, *scalars)
        after = [arguments.pop(0).numpy() for _ in self._buffers]
        for position, array in enumerate(before):
            if np.array_equal(_bytes(array), _bytes(after[position])):
                after[position] = array
        return after

    def _finite_run(self) -> tuple[list[Array], list[Array]]:
        """The first inputs that give finite results, as NaN would agree with any mistake."""
        outputs = self._usage.written_first
        choices = [(floats, outputs) for floats in samples.FLOAT_SAMPLERS]
        if outputs & self._usage.read:  # It may write one element first, and still read the others.
            choices.insert(1, (samples.FLOAT_SAMPLERS[0], outputs - self._usage.read))
        best = None
        for floats, unwritten in choices:
            before = [self.inputs.get(*pair) for pair in enumerate(self._inputs(floats, unwritten))]
            after = self._run(self._compiled, before)
            bad = sum(map(_count_not_finite, after[: len(before)]))
            if best is None or bad < best[0]:
                best = bad, before, after
            if not bad:
                break
        assert best is not None
        return best[1:]

    def _could_hide_a_term(self, after: list[Array]) -> bool:
        sums = [after[it.position] for it in self._usage.accumulations if it.position is not None]
        largest = max(map(tolerance.typical_magnitude, sums), default=0.0)
        return self.relative_error * largest > _SAFE_FRACTION_OF_A_TERM

    def _exact_trial(self) -> Trial | None:
        sums = self._usage.accumulations
        if not all(it.adds_whole_numbers and it.position is not None for it in sums):
            return None
        dtypes = {it.position: it.dtype for it in sums if it.position is not None}
        before = self._inputs(samples.PLUS_OR_MINUS_ONE, self._usage.written_first)
        after = self._run(self._compiled, before)
        for position, dtype in dtypes.items():
            # With room for the partial sums of any other order.
            if not np.abs(after[position]).max() <= 0.25 / tolerance.roundoff(dtype):
                return None
        errors = [0.0 if at in dtypes else self._elementwise_error for at in range(len(before))]
        return Trial(before, after[: len(before)], errors, exact=True)

    @cached_property
    def _slack(self) -> list[Array]:
        """How far the results move when the inputs and each stored value round differently.

        No formula covers cancellation, exponentials of sums or a close argmax, so this is measured,
        but only once a result has failed the plain tolerance.
        """
        trial, program = self._inexact_trial, compile_serial(with_random_rounding(self._serial))
        step = 2 * tolerance.coarsest_roundoff(self._usage)
        moves = [np.zeros(tensor.shape, np.float32) for tensor in self.tensors]
        for attempt in range(8 if self._usage.steps < _QUICK_STEPS else 2):
            moved = [samples.nudged(it, step, (attempt, at)) for at, it in enumerate(trial.before)]
            results = self._run(program, moved, int(np.random.default_rng(attempt).integers(2**31)))
            for move, result, expected in zip(moves, results, trial.after, strict=False):
                with np.errstate(invalid="ignore", over="ignore"):
                    np.fmax(move, np.abs(np.subtract(result, expected, dtype=np.float64)), out=move)
        for move, tensor in zip(moves, self.tensors, strict=True):
            if is_float(tensor.dtype) and 2 * np.count_nonzero(move) > move.size:
                np.maximum(move, tolerance.typical_magnitude(move), out=move)
            move *= _SLACK_FACTOR
        return moves


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _count_not_finite(array: Array) -> int:
    return int(array.size - np.count_nonzero(np.isfinite(array))) if is_float(array.dtype) else 0


_recent: list[Reference] = []


def reference_for(
    func: tirx.PrimFunc, sizes: Mapping[str, Number], inputs: Inputs | None = None
) -> Reference:
    """The cached reference if there is one. Older ones make room for it."""
    arrays = inputs or {}

    def serves(old: Reference) -> bool:
        return (
            (old.sizes, old.inputs.keys()) == (sizes, arrays.keys())
            and tvm_ffi.structural_equal(old.func, func)
            and all(np.array_equal(_bytes(old.inputs[at]), _bytes(arrays[at])) for at in arrays)
        )

    reference = next(filter(serves, _recent), None) or Reference(func, sizes, arrays)
    others = [it for it in _recent if it is not reference]
    _recent[:] = [*others[-_CACHE_ENTRIES:], reference]
    while _recent[1:] and sum(it.nbytes for old in _recent for it in old.tensors) > _CACHE_BYTES:
        del _recent[0]
    return reference
