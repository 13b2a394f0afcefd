"""Steps that edit the function before it is scheduled, without changing its values."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import tvm
import tvm_ffi
from tvm import s_tir, tirx

from tvm_explorer import words
from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.steps import Loop, Stage, Step

_ARITHMETIC = (tirx.Add, tirx.Sub, tirx.Mul, tirx.FloorDiv, tirx.FloorMod, tirx.Min, tirx.Max)


def rename(func: Any, old: str, new: str) -> Any:
    """Give every loop, size, buffer and stage called `old` the name `new`."""
    renamed: dict[int, Any] = {}

    def rename_variable(var: Any) -> Any:
        key, name = ir.identity(var), new if var.name == old else var.name
        if key not in renamed and tirx.is_buffer_var(var):
            sizes = _sizes_of(var)
            if old in [var.name, *(size.name for size in sizes)]:
                renamed[key] = _redeclared(var, name, rename_sizes)
        elif key not in renamed and var.name == old:
            renamed[key] = tvm.ir.Var(new, var.ty)
        return renamed.get(key, var)

    def rename_sizes(sizes: Any) -> Any:
        return tvm_ffi.structural_map(sizes, (tvm.ir.Var, rename_variable))

    def rename_block(block: Any) -> Any:
        return ir.rebuilt(block, name_hint=new) if block.name_hint == old else block

    edited = _mapped(func, [(tvm.ir.Var, rename_variable), (s_tir.SBlock, rename_block)])
    if not renamed:
        raise StepRefused(words.unknown("loop, size or buffer", old, []))
    return edited


def free_variables(func: Any) -> list[Any]:
    """The sizes and scalars that are neither arguments nor defined in the body."""
    defined = [*func.params, *(loop.loop_var for loop in ir.collect(func.body, tirx.For))]
    defined += [node.var for node in ir.collect(func.body, tirx.IterVar, tirx.Bind, tirx.Let)]
    known = set(map(ir.identity, defined))
    shapes = [param.shape for param in func.params if tirx.is_buffer_var(param)]
    return [var for var in ir.variables([shapes, func.body]) if ir.identity(var) not in known]


def add_argument(func: Any, name: str) -> Any:
    """Make the caller pass a size that TVM cannot work out from the shapes."""
    if not (found := [var for var in free_variables(func) if var.name == name]):
        raise StepRefused(words.unknown("free variable", name, []))
    return tirx.PrimFunc([*func.params, *found], func.body, func.ret_type, func.attrs)


def widen_indices(func: Any) -> Any:
    """Make loops, shapes and indices 64 bits wide. Values computed from them keep their type."""
    counters = [loop.loop_var for loop in ir.collect(func.body, tirx.For)]
    counters += [axis.var for axis in ir.collect(func.body, tirx.IterVar)]
    buffers = [var for var in ir.collect(func, tvm.ir.Var) if tirx.is_buffer_var(var)]
    passed = set(map(ir.identity, func.params))
    counters += [var for buffer in buffers for var in _sizes_of(buffer)]
    wide = {
        ir.identity(var): tvm.ir.Var(var.name, "int64")
        for var in counters
        if str(var.ty) == "int32" and ir.identity(var) not in passed
    }

    def widen(expr: Any) -> Any:
        if isinstance(expr, tirx.IntImm):
            return tirx.IntImm("int64", expr.value)
        if isinstance(expr, _ARITHMETIC):
            return type(expr)(widen(expr.a), widen(expr.b))
        if ir.identity(expr) in wide:
            return wide[ir.identity(expr)]
        return expr if str(expr.ty) == "int64" else tirx.Cast("int64", expr)

    def each(exprs: Any) -> list[Any]:
        return [widen(expr) for expr in exprs]

    wide_buffers = {
        ir.identity(buffer): _redeclared(buffer, buffer.name, each) for buffer in buffers
    }

    def variable(var: Any) -> Any:
        key = ir.identity(var)
        return tirx.Cast("int32", wide[key]) if key in wide else wide_buffers.get(key, var)

    def span(old: Any) -> Any:
        return tvm.ir.Range.from_min_extent(widen(old.min), widen(old.extent))

    def loop(old: Any) -> Any:
        return ir.rebuilt(
            old, loop_var=widen(old.loop_var), min=widen(old.min), extent=widen(old.extent)
        )

    callbacks = [
        (tvm.ir.Var, variable),
        (tirx.For, loop),
        (tvm.ir.Range, span),
        (tirx.IterVar, lambda axis: ir.rebuilt(axis, var=widen(axis.var), dom=span(axis.dom))),
        (s_tir.SBlockRealize, lambda old: ir.rebuilt(old, iter_values=each(old.iter_values))),
        (
            (tirx.BufferStore, tvm.ir.TensorLoad),
            lambda old: ir.rebuilt(old, indices=each(old.indices)),
        ),
    ]
    return _mapped(func, callbacks)


EDITS: dict[str, Callable[..., Any]] = {
    edit.__name__: edit for edit in (rename, add_argument, widen_indices)
}


def follow_rename(step: Step, old: str, new: str) -> Step:
    """The same step, for a function in which `old` is called `new`."""
    # Derived names, such as i_0 or A_shared, hold the old one between underscores.
    pattern = re.compile(rf"(?<![^_]){re.escape(old)}(?![^_#])")

    def follow(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(follow, value))
        if isinstance(value, Loop):
            return Loop(respell(value.stage), respell(value.name))
        return Stage(respell(value.name)) if isinstance(value, Stage) else value

    def respell(name: str) -> str:
        return pattern.sub(lambda _: new, name)

    return replace(step, arguments=follow(step.arguments))


def _sizes_of(buffer: Any) -> list[Any]:
    return ir.variables([buffer.ty.shape, buffer.ty.strides, buffer.ty.elem_offset])


def _redeclared(buffer: Any, name: str, resized: Callable[[Any], Any]) -> Any:
    """The same buffer in the same place, with another name or other expressions for its sizes."""
    kind = buffer.ty
    (offset,) = resized([kind.elem_offset])
    return tirx.decl_buffer(
        list(resized(kind.shape)),
        buffer.dtype,
        name,
        strides=list(resized(kind.strides)),
        elem_offset=offset,
        scope=buffer.scope(),
        data_alignment=kind.data_alignment,
        offset_factor=kind.offset_factor,
        layout=kind.layout,
    )


def _mapped(func: Any, callbacks: list[Any]) -> Any:
    params, body = tvm_ffi.structural_map([func.params, func.body], callbacks, order="pre")
    return tirx.PrimFunc(params, body, func.ret_type, func.attrs)
