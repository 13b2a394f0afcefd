"""Small questions about TVM's IR."""

import inspect
from typing import Any

import tvm
import tvm_ffi
from tvm import tirx


def constant(expr: Any) -> int | None:
    return int(expr.value) if isinstance(expr, tirx.IntImm) else None


def collect(root: Any, *types: type) -> list[Any]:
    """Every node of these types, in program order."""
    found: list[Any] = []
    tvm_ffi.structural_walk(root, (types, found.append), order="pre")
    return found


def variables(root: Any) -> list[Any]:
    """The scalar variables under `root`, once each."""
    unique = {identity(var): var for var in collect(root, tvm.ir.Var)}
    return [var for var in unique.values() if not tirx.is_buffer_var(var)]


def identity(node: Any) -> int:
    """A key for this very node, valid while it lives. `==` on expressions builds more IR."""
    return int(node.__chandle__())


def text(expr: Any) -> str:
    """An index expression as people write it, without the widths of its constants."""
    if isinstance(expr, tirx.IntImm):
        return str(expr.value)
    if isinstance(expr, tvm.ir.Var):
        return str(expr.name)
    constants = collect(expr, tirx.IntImm)
    script = expr.script(int_dtype=str(constants[0].ty) if constants else "int32")
    return str(script.rpartition("\n")[2])


def count_loads(root: Any, buffer: Any) -> int:
    return sum(load.source.same_as(buffer) for load in collect(root, tvm.ir.TensorLoad))


def rebuilt(node: Any, **changes: Any) -> Any:
    """A node's constructor takes its fields by name."""
    if isinstance(node, tvm.ir.TensorLoad):
        return tirx.BufferLoad(node.source, changes["indices"])
    names = inspect.signature(type(node)).parameters
    return type(node)(**{name: changes.get(name, getattr(node, name)) for name in names})
