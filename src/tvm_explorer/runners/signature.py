"""A function's tensors and sizes, as plain values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy the names of bfloat16 and the 8-bit floats)
import numpy as np
import tvm
import tvm_ffi
from numpy.typing import NDArray
from tvm import tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import Number, evaluate
from tvm_explorer.lowering.launch_plan import bind_sizes, size_variables

Array = NDArray[Any]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize


def is_float(dtype: object) -> bool:
    return "float" in str(dtype)


def tensors_of(func: tirx.PrimFunc, sizes: Mapping[str, Number]) -> list[Tensor]:
    """The buffer parameters, in order."""
    values = bind_sizes(func, sizes)
    return [_tensor(buffer, values) for buffer in func.params if tirx.is_buffer_var(buffer)]


def specialized(func: tirx.PrimFunc, sizes: Mapping[str, Number]) -> tirx.PrimFunc:
    """`func` with constants for its sizes and scalars, taking only its buffers."""
    constants = {
        variable: tirx.const(value, str(variable.ty.dtype))
        for variable, value in bind_sizes(func, sizes).items()
    }
    buffers = list(filter(tirx.is_buffer_var, func.params))
    whole = tirx.PrimFunc(buffers, func.body, attrs=func.attrs)
    return tvm_ffi.structural_map(whole, (tvm.ir.Var, lambda var: constants.get(var, var)))


def _tensor(buffer: Any, values: Mapping[Any, Number]) -> Tensor:
    shape = tuple(int(evaluate(extent, values)) for extent in buffer.shape)
    dtype = buffer.ty.dtype.dtype
    if any(extent < 1 for extent in shape):
        raise ExplorerError(f"With these sizes {buffer.name} would have the shape {shape}.")
    if dtype.lanes != 1 or (dtype.bits < 8 and str(dtype) != "bool"):
        raise ExplorerError(f"The explorer cannot make values of {dtype} for {buffer.name}.")
    return Tensor(str(buffer.name), shape, str(dtype))


def check_sizes(funcs: Sequence[tirx.PrimFunc], sizes: Mapping[str, Number]) -> None:
    """Refuse a size that is missing, unknown or not a value of its variable."""
    needed = {str(var.name): var for func in funcs for var in size_variables(func)}
    if unknown := [name for name in sizes if name not in needed]:
        known = f"its sizes are {', '.join(needed)}" if needed else "all its sizes are fixed"
        raise ExplorerError(f"The function has no size called {', '.join(unknown)}; {known}.")
    if missing := [name for name in needed if name not in sizes]:
        example = ", ".join(f"{name}=512" for name in missing)
        raise ExplorerError(f"Running needs a value for {', '.join(missing)}, such as {example}.")
    for name, variable in needed.items():
        if not hasattr(variable.ty, "dtype"):
            raise ExplorerError(f"{name} is a pointer without a shape, so it cannot be filled.")
        dtype, value = str(variable.ty.dtype), sizes[name]
        if not (is_float(dtype) or _is_integer_of(dtype, value)):
            raise ExplorerError(f"{name} is of type {dtype}, which cannot hold {value}.")


def _is_integer_of(dtype: str, value: Number) -> bool:
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return least <= value <= most and value == int(value)
