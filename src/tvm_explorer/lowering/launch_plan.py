"""What the host function does, as plain values: the buffers it allocates and its launches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tvm
import tvm_ffi
from tvm import tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import NotComputable, Number, call_name, evaluate

MAX_HOST_ROUNDS = 100_000
_SAME_POINTER = {"buffer_data", "reinterpret"}
_DYNAMIC_SHARED = "tirx.use_dyn_shared_memory"


class HostAccess(ExplorerError):
    """The host code touches a buffer that lives on the device."""


@dataclass(frozen=True)
class BufferArgument:
    index: int
    """Counts the function's buffer parameters, and then the plan's intermediates."""


@dataclass(frozen=True)
class ScalarArgument:
    value: Number
    dtype: str


@dataclass(frozen=True)
class Intermediate:
    name: str
    dtype: str
    """Of one lane."""
    elements: int


@dataclass(frozen=True)
class Launch:
    kernel: str
    arguments: tuple[BufferArgument | ScalarArgument, ...]
    grid: tuple[int, int, int]
    """In blocks."""
    block: tuple[int, int, int]
    dynamic_shared_bytes: int


@dataclass(frozen=True)
class LaunchPlan:
    intermediates: tuple[Intermediate, ...]
    launches: tuple[Launch, ...]
    """In order, with host loops unrolled. Launches of no threads are left out."""


def read_launch_plan(kernels: tvm.IRModule, sizes: Mapping[str, Number]) -> LaunchPlan:
    """Follow the host function of `Lowering.kernels`, given its sizes and scalars by name."""
    host = _Host(kernels, sizes)
    host.follow(kernels["main"].body)
    return LaunchPlan(tuple(host.intermediates.values()), tuple(host.launches))


def size_variables(func: tirx.PrimFunc) -> list[tvm.ir.Var]:
    """The variables in the shapes of the parameters, and the scalar parameters."""
    found: dict[tvm.ir.Var, None] = {}
    for parameter in func.params:
        for expr in parameter.shape if tirx.is_buffer_var(parameter) else [parameter]:
            found.update(dict.fromkeys(tirx.analysis.undefined_vars(expr)))
    return list(found)


def bind_sizes(func: tirx.PrimFunc, sizes: Mapping[str, Number]) -> dict[tvm.ir.Var, Number]:
    """A value for each variable of the signature, for tensors that are dense and row-major."""
    values = {}
    for variable in size_variables(func):
        if variable.name not in sizes:
            raise ExplorerError(f"{variable.name} needs a value before the function can run.")
        is_float = "float" in str(variable.ty.dtype)
        values[variable] = (float if is_float else int)(sizes[variable.name])
    for buffer in filter(tirx.is_buffer_var, func.params):
        shape = [evaluate(extent, values) for extent in buffer.shape]
        dense = [math.prod(shape[axis + 1 :]) for axis in range(len(buffer.strides))]
        for expr, wanted in zip([buffer.elem_offset, *buffer.strides], [0, *dense], strict=True):
            if isinstance(expr, tvm.ir.Var):
                values.setdefault(expr, wanted)
            if evaluate(expr, values) != wanted:
                raise ExplorerError(f"{buffer.name} has strides or an offset, so it cannot be run.")
    return values


class _Host:
    def __init__(self, kernels: tvm.IRModule, sizes: Mapping[str, Number]) -> None:
        main = kernels["main"]
        parameters = list(filter(tirx.is_buffer_var, main.params))
        self.intermediates: dict[int, Intermediate] = {}
        self.launches: list[Launch] = []
        self._values = bind_sizes(main, sizes)
        self._indices = {buffer: index for index, buffer in enumerate(parameters)}
        self._parameter_count = len(parameters)
        self._kernels = {
            str(func.attrs["global_symbol"]): func for func in kernels.functions.values()
        }
        self._rounds = 1

    def follow(self, stmt: Any) -> None:
        if isinstance(stmt, tirx.SeqStmt):
            for child in stmt.seq:
                self.follow(child)
        elif isinstance(stmt, tirx.For):
            self._loop(stmt)
        elif isinstance(stmt, tirx.IfThenElse):
            branch = stmt.then_case if self._value(stmt.condition) else stmt.else_case
            if branch is not None:
                self.follow(branch)
        elif isinstance(stmt, tirx.AttrStmt):
            self.follow(stmt.body)
        elif isinstance(stmt, tirx.Bind):
            self._bind(stmt.var, stmt.value)
        elif isinstance(stmt, tirx.AllocBuffer):
            self._allocate(stmt.buffer)
        elif isinstance(stmt, tirx.DeclBuffer):
            self._indices[stmt.buffer] = self._buffer_index(stmt.data)
        elif isinstance(stmt, tirx.BufferStore):
            raise HostAccess(f"The host writes {stmt.buffer.name}, which is on the device.")
        elif isinstance(stmt, tirx.AssertStmt):
            if not self._value(stmt.condition):
                raise ExplorerError(f"These sizes fail the function's assertion {stmt.condition}.")
        elif isinstance(stmt, tirx.Evaluate):
            if _is_launch(stmt.value):
                self._launch(stmt.value)
            else:
                self._value(stmt.value)
        else:
            raise ExplorerError(f"The explorer cannot run a {type(stmt).__name__} in host code.")

    def _value(self, expr: Any) -> Number:
        try:
            return evaluate(expr, self._values)
        except NotComputable:
            loads: list[tvm.ir.TensorLoad] = []
            tvm_ffi.structural_walk(expr, (tvm.ir.TensorLoad, loads.append))
            if not loads:
                raise
        raise HostAccess(f"The host reads {loads[0].source.name}, which is on the device.")

    def _loop(self, loop: tirx.For) -> None:
        first, extent = int(self._value(loop.min)), int(self._value(loop.extent))
        step = 1 if loop.step is None else int(self._value(loop.step))
        iterations = range(first, first + extent, step)
        outer_rounds = self._rounds
        self._rounds *= len(iterations)
        if self._rounds > MAX_HOST_ROUNDS and _launches_anything(loop):
            raise ExplorerError(
                f"The host's loop over {loop.loop_var.name} would launch kernels more than "
                f"{MAX_HOST_ROUNDS:,} times; bind it to blocks."
            )
        for iteration in iterations:
            self._values[loop.loop_var] = iteration
            self.follow(loop.body)
        self._rounds = outer_rounds

    def _bind(self, variable: tvm.ir.Var, value: Any) -> None:
        if not isinstance(variable.ty, tvm.ir.PrimType):
            self._indices[variable] = self._buffer_index(value)
        elif _lanes(variable.ty) == 1:  # No kernel can take a vector.
            self._values[variable] = self._value(value)

    def _allocate(self, buffer: tvm.ir.Var) -> None:
        # In a host loop, one buffer of the largest size serves every iteration.
        index = self._indices.setdefault(buffer, self._parameter_count + len(self.intermediates))
        elements = math.prod(int(self._value(extent)) for extent in buffer.shape)
        earlier = self.intermediates.get(index)
        self.intermediates[index] = Intermediate(
            str(buffer.name),
            str(buffer.ty.dtype.dtype.with_lanes(1)),
            max(elements * _lanes(buffer.ty.dtype), earlier.elements if earlier else 0),
        )

    def _buffer_index(self, pointer: Any) -> int:
        while isinstance(pointer, tvm.ir.Call) and call_name(pointer) in _SAME_POINTER:
            pointer = pointer.args[0]
        if pointer not in self._indices:
            raise ExplorerError(f"A kernel uses {pointer}, which the host code never allocates.")
        return self._indices[pointer]

    def _launch(self, call: tvm.ir.Call) -> None:
        symbol, *operands = call.args
        kernel = self._kernels[symbol.value]
        count = len(kernel.params)
        arguments = tuple(
            ScalarArgument(self._value(operand), str(parameter.ty.dtype))
            if isinstance(parameter.ty, tvm.ir.PrimType)
            else BufferArgument(self._buffer_index(operand))
            for parameter, operand in zip(kernel.params, operands[:count], strict=True)
        )
        tags = kernel.attrs["tirx.kernel_launch_params"]
        extents = {
            str(tag): int(self._value(operand))
            for tag, operand in zip(tags, operands[count:], strict=True)
        }
        grid, block = _dimensions(extents, "blockIdx"), _dimensions(extents, "threadIdx")
        if 0 not in grid + block:
            shared = extents.get(_DYNAMIC_SHARED, 0)
            self.launches.append(Launch(str(symbol.value), arguments, grid, block, shared))


def _is_launch(expr: Any) -> bool:
    return isinstance(expr, tvm.ir.Call) and call_name(expr) == "call_ffi_kernel"


def _launches_anything(stmt: Any) -> bool:
    calls: list[tvm.ir.Call] = []
    tvm_ffi.structural_walk(stmt, (tvm.ir.Call, calls.append))
    return any(map(_is_launch, calls))


def _lanes(ty: tvm.ir.PrimType) -> int:
    return int(ty.dtype.lanes)


def _dimensions(extents: Mapping[str, int], index: str) -> tuple[int, int, int]:
    x, y, z = (extents.get(f"{index}.{axis}", 1) for axis in "xyz")
    return x, y, z
