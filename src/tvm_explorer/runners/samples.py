"""The values that a kernel is tried on. They are the same in every run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tvm_explorer.runners.signature import Array, Tensor, is_float

FloatSampler = Callable[[np.random.Generator, int], Array]


def _signs(random: np.random.Generator, count: int) -> Array:
    return np.asarray(random.integers(0, 2, count, np.int8) * 2 - 1)


def _positive(random: np.random.Generator, count: int) -> Array:
    """From 1/2 to 2: no term of a sum is too small to miss, and long products stay in range."""
    return np.exp2(random.random(count, np.float32) * 2 - 1)


FLOAT_SAMPLERS: tuple[FloatSampler, ...] = (
    lambda random, count: _positive(random, count) * _signs(random, count),
    _positive,
    lambda random, count: _positive(random, count) * _signs(random, count) / 16,
    lambda random, count: _positive(random, count) / 16,
)
"""To be tried in order, until the results are finite: roots need one, exponentials another."""

PLUS_OR_MINUS_ONE: FloatSampler = _signs


def sample(tensor: Tensor, seed: int, floats: FloatSampler, index_limit: int | None) -> Array:
    random = np.random.default_rng(seed)
    if is_float(tensor.dtype):
        values = floats(random, tensor.size)
    elif tensor.dtype == "bool":
        values = random.integers(0, 2, tensor.size, np.int8)
    else:
        values = _integers(random, tensor, index_limit)
    return values.astype(tensor.dtype, copy=False).reshape(tensor.shape)


def _integers(random: np.random.Generator, tensor: Tensor, index_limit: int | None) -> Array:
    kind = np.iinfo(tensor.dtype)
    if index_limit is not None:
        limit = min(index_limit, kind.max)
        # Distinct if they can be, or the threads of a scatter would race.
        return np.asarray(random.choice(limit, tensor.size, replace=tensor.size > limit))
    # Never zero, which hides a factor and cannot divide; small, so that products do not overflow.
    values = random.integers(1, {8: 11, 16: 100}.get(kind.bits, 1000), tensor.size, np.int16)
    return values * _signs(random, tensor.size) if kind.min else values


def filler(dtype: str) -> Any:
    """What memory holds before it is written: NaN, or an unlikely integer."""
    if is_float(dtype):
        return np.nan
    return True if dtype == "bool" else np.iinfo(dtype).max // 3 * 2


def unwritten(tensor: Tensor) -> Array:
    return np.full(tensor.shape, filler(tensor.dtype), tensor.dtype)


def nudged(array: Array, fraction: float, seed: tuple[int, int]) -> Array:
    """`array` with each float moved up or down by that fraction of itself."""
    if not is_float(array.dtype):
        return array
    steps = _signs(np.random.default_rng(seed), array.size).reshape(array.shape)
    return np.asarray(array + array * (steps * np.float32(fraction))).astype(array.dtype)
