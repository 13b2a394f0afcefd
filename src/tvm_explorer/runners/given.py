"""The values that a user gives for a run: numbers for its sizes, and arrays for its inputs."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import tvm
from tvm import tirx

from tvm_explorer import words
from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.runners.signature import Array, check_sizes, is_float, tensors_of

Inputs = Mapping[int, Array]
"""By position among the buffer parameters."""


def read_given(
    func: tirx.PrimFunc, given: Mapping[str, Any]
) -> tuple[dict[str, Number], dict[int, Array]]:
    """An array's shape also gives the symbolic sizes that it shows."""
    sizes: dict[str, Any] = {k: v for k, v in given.items() if isinstance(v, numbers.Real)}
    buffers = list(filter(tirx.is_buffer_var, func.params))
    names = [str(buffer.name) for buffer in buffers]
    arrays = {}
    for name in given.keys() - sizes.keys():
        if name not in names or not isinstance(given[name], np.ndarray):
            raise ExplorerError(words.unknown("tensor", name, names))
        position = names.index(name)
        arrays[position] = given[name]
        for extent, size in zip(buffers[position].shape, given[name].shape, strict=False):
            if isinstance(extent, tvm.ir.Var):
                sizes.setdefault(str(extent.name), size)
    if not arrays:
        return sizes, {}
    check_sizes([func], sizes)
    tensors = tensors_of(func, sizes)
    for position, array in arrays.items():
        tensor = tensors[position]
        if array.shape != tensor.shape:
            raise ExplorerError(f"{tensor.name} has the shape {tensor.shape}, not {array.shape}.")
        arrays[position] = _as_dtype(array, tensor.dtype, tensor.name)
    return sizes, arrays


def _as_dtype(array: Array, dtype: str, name: str) -> Array:
    """Floats may round; integers must stay as they are."""
    if array.dtype.kind in "biu" or is_float(array.dtype):
        with np.errstate(invalid="ignore", over="ignore"):
            converted = array.astype(dtype, order="C", copy=False)
        if is_float(dtype) or np.array_equal(converted, array):
            return converted
    raise ExplorerError(f"{name} is of type {dtype}, which cannot hold these {array.dtype} values.")
