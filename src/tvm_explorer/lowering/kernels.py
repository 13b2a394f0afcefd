"""What each lowered kernel launches and allocates."""

import math
from dataclasses import dataclass
from typing import Any

import tvm
from tvm import tirx

from tvm_explorer.lowering.origins import stage_number
from tvm_explorer.lowering.pipeline import Lowering
from tvm_explorer.schedule import ir

_UNBOUNDED = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Allocation:
    buffer: Any

    @property
    def name(self) -> str:
        return str(self.buffer.name)

    @property
    def scope(self) -> str:
        return str(self.buffer.scope())

    @property
    def bytes(self) -> int | None:
        """At most, where the size is symbolic. None where TVM finds no bound for it."""
        sizes = [
            size.value if isinstance(size, tirx.IntImm) else _most(size)
            for size in self.buffer.shape
        ]
        if any(size >= _UNBOUNDED and size % _UNBOUNDED == 0 for size in sizes):
            return None
        dtype = tvm.DataType(str(self.buffer.dtype))
        return int(math.prod(sizes) * dtype.lanes * -(-dtype.bits // 8))


def _most(size: Any) -> int:
    return min(int(tvm.sym.Analyzer().const_int_bound(size).max_value), _UNBOUNDED)


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    func: Any
    extents: dict[str, Any]
    """Of each block and thread axis that it uses."""
    allocations: list[Allocation]
    stages: frozenset[int]

    def bytes_in(self, *scopes: str) -> int:
        return sum(a.bytes or 0 for a in self.allocations if a.scope in scopes)


def read_kernels(lowering: Lowering) -> list[Kernel]:
    """In the order of their stages. Empty for the CPU, and if lowering did not get that far."""
    module = lowering.kernels
    functions = module.functions_items() if module is not None else ()
    kernels = [_read(str(var.name_hint), f) for var, f in functions if var.name_hint != "main"]
    return sorted(kernels, key=lambda kernel: min(kernel.stages, default=0))


def _read(name: str, func: Any) -> Kernel:
    extents, allocations, stages = {}, [], set()
    for stmt in ir.collect(func.body, tirx.AttrStmt, tirx.AllocBuffer, tirx.BufferStore):
        if isinstance(stmt, tirx.AllocBuffer):
            allocations.append(Allocation(stmt.buffer))
        elif isinstance(stmt, tirx.AttrStmt):
            if stmt.attr_key == "thread_extent":
                extents[str(stmt.node.thread_tag)] = stmt.value
        elif (stage := stage_number(stmt)) is not None:
            stages.add(stage)
    return Kernel(name, func, extents, allocations, frozenset(stages))
