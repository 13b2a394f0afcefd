"""How far a right result may lie from the reference, and whether a result does."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from tvm_explorer.runners.samples import filler
from tvm_explorer.runners.signature import Array, Tensor, is_float
from tvm_explorer.runners.usage import Usage

_CHUNK = 1 << 20
# CUDA's fast math and WGSL promise only about 11 bits for these.
_ROUGH_FUNCTIONS = {"sin", "cos", "tan", "tanh", "asin", "acos", "atan", "atan2"}
_float_facts: Callable[[Any], Any] = ml_dtypes.finfo


def roundoff(dtype: str) -> float:
    return float(_float_facts(dtype).eps) / 2


def coarsest_roundoff(usage: Usage) -> float:
    return max(map(roundoff, usage.float_dtypes), default=0.0)


def elementwise_error(usage: Usage) -> float:
    """The relative error that fused operations and another maths library may bring."""
    rough = usage.math_functions & _ROUGH_FUNCTIONS and usage.float_dtypes != {"float64"}
    return 16 * coarsest_roundoff(usage) + (2**-10 if rough else 0.0)


def summation_error(usage: Usage) -> float:
    """The relative error that adding in another order may bring.

    Rounding errors add up as a random walk, until the terms near the last place of the sum and
    are all lost in one direction.
    """
    return sum(
        8 * roundoff(it.dtype) * math.sqrt(it.terms) + (roundoff(it.dtype) * it.terms) ** 2 / 4
        for it in usage.accumulations
    )


def typical_magnitude(array: Array) -> float:
    """The median size of the values that are finite and not zero."""
    flat = array.reshape(-1)
    some = flat if flat.size <= _CHUNK else np.random.default_rng(0).choice(flat, _CHUNK // 16)
    sizes = np.abs(some.astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if sizes.size else 0.0


@dataclass(frozen=True)
class Mismatch:
    count: int
    first: int
    """A flat index."""
    could_be_rounding: bool


def compare(
    actual: Array, expected: Array, relative: float, slack: Array | None
) -> Mismatch | None:
    """`slack` is a further allowance for each element."""
    count, first, could_be_rounding = 0, 0, True
    for start, wrong, finite in _wrong_chunks(actual, expected, relative, slack):
        first = first if count else start + int(wrong.argmax())
        count += int(wrong.sum())
        could_be_rounding &= finite
    return Mismatch(count, first, could_be_rounding) if count else None


def _wrong_chunks(
    actual: Array, expected: Array, relative: float, slack: Array | None
) -> Iterator[tuple[int, Array, bool]]:
    """In chunks, as the comparison needs several float64 copies of its operands."""
    floats = is_float(expected.dtype)
    # A sum that happens to cancel has the error of its neighbours, not of its own small value.
    floor = typical_magnitude(expected) if floats else 0.0
    # GPUs flush subnormal numbers to zero.
    flushed = float(_float_facts(expected.dtype).tiny) if floats and relative else 0.0
    for start in range(0, expected.size, _CHUNK):
        chunk = slice(start, start + _CHUNK)
        got, wanted = actual.reshape(-1)[chunk], expected.reshape(-1)[chunk]
        wrong = got != wanted
        if not wrong.any():
            continue
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        allowed = 0.0 if slack is None else slack.reshape(-1)[chunk]
        with np.errstate(invalid="ignore"):
            if floats:
                allowed = allowed + relative * np.maximum(np.abs(wanted), floor) + flushed
            wrong &= ~((np.abs(got - wanted) < allowed) & np.isfinite(wanted))
        wrong &= ~(np.isnan(got) & np.isnan(wanted))
        if wrong.any():
            yield start, wrong, not np.isnan(got[wrong]).any()


def explain(mismatch: Mismatch, tensor: Tensor, actual: Array, expected: Array) -> str:
    got, wanted = actual.reshape(-1)[mismatch.first], expected.reshape(-1)[mismatch.first]
    index = ", ".join(map(str, np.unravel_index(mismatch.first, tensor.shape or (1,))))
    is_filler = np.isnan(got) if is_float(tensor.dtype) else got == filler(tensor.dtype)
    cause = ""
    if is_filler and tensor.dtype != "bool":
        cause = " (it was never written, or comes from memory that was not)"
    return (
        f"{tensor.name}[{index}] is {got!s} but should be {wanted!s}{cause}; "
        f"{mismatch.count:,} of {tensor.size:,} elements differ."
    )
