"""Builds and rewrites TE operations."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import tvm
import tvm_ffi
from tvm import te, tirx

from tvm_explorer.schedule import ir
from tvm_explorer.schedule.classic.declared import Axis, Call

SPATIAL, REDUCE = 0, 2
TensorKey = tuple[int, int]


def tensor_key(tensor: te.Tensor) -> TensorKey:
    return ir.identity(tensor.op), int(tensor.value_index)


def outputs_of(op: Any) -> list[te.Tensor]:
    return [op.output(index) for index in range(op.num_outputs)]


def producers_first(ops: Sequence[Any]) -> list[Any]:
    """These operations and all that they read, in the order of `te.create_prim_func`."""
    ordered: dict[int, Any] = {}

    def visit(op: Any) -> None:
        if ir.identity(op) not in ordered:
            for tensor in op.input_tensors:
                visit(tensor.op)
            ordered[ir.identity(op)] = op

    for op in ops:
        visit(op)
    return list(ordered.values())


def plain(axis: tirx.IterVar) -> Axis:
    return Axis(str(axis.var.name), ir.identity(axis.var))


def simplified(expr: Any) -> Any:
    return tvm.sym.Analyzer().simplify(expr)


def new_axis(var: Any, extent: Any, kind: int) -> tirx.IterVar:
    """`var` is a name, or the variable of an axis that this one stands for."""
    extent = simplified(extent)
    domain = tvm.ir.Range.from_min_extent(tirx.const(0, str(extent.ty)), extent)
    return tirx.IterVar(domain, var, kind)


def operation(like: Any, axes: Sequence[Any], body: Sequence[Any], suffix: str = "") -> Any:
    return te._ffi_api.ComputeOp(f"{like.name}{suffix}", like.tag, like.attrs, axes, body)


def reduction(like: Any, sources: Sequence[Any], axes: Sequence[Any]) -> list[Any]:
    """The body of an operation that reduces `sources` in the way that `like` does."""
    sources, axes, always = map(tvm.runtime.convert, (sources, axes, tirx.const(True)))
    return [te.Reduce(like.combiner, sources, axes, always, i) for i in range(len(sources))]


def with_inputs(op: Any, replaced: Mapping[TensorKey, te.Tensor]) -> Any:
    """The same operation, reading other tensors."""
    if not any(tensor_key(tensor) in replaced for tensor in op.input_tensors):
        return op

    def swap(root: Any) -> Any:
        callback = (te.Tensor, lambda tensor: replaced.get(tensor_key(tensor), tensor))
        return tvm_ffi.structural_map(root, [callback], order="pre")

    if isinstance(op, te.ExternOp):
        rest = op.input_placeholders, op.output_placeholders, op.body
        return te._ffi_api.ExternOp(op.name, op.tag, op.attrs, swap(op.inputs), *rest)
    if op.reduce_axis:
        body = _guarded(op.body[0], swap(op.body[0].source), swap(op.body[0].condition))
        return operation(op, op.axis, reduction(op.body[0], body, op.reduce_axis))
    return operation(op, op.axis, swap(op.body))


def normalised(op: Any) -> Any:
    """Modern TVM ignores a reduction's `where`, and cannot split a loop that starts above 0."""
    axes = list(op.reduce_axis) if isinstance(op, te.ComputeOp) else []
    shifted = {plain(axis): axis.var + axis.dom.min for axis in axes if not _is(axis.dom.min, 0)}
    if not axes or (not shifted and _is(op.body[0].condition, 1)):
        return op
    return _rewritten(op, shifted, [new_axis(a.var, a.dom.extent, REDUCE) for a in axes], [])


def padded(op: Any, calls: Sequence[Call], axes: Mapping[Axis, Any], leaves: Sequence[Axis]) -> Any:
    """The reduction with one axis that runs over `leaves`, or None if they leave no tail.

    Modern TVM loses the guard of a tail when it moves a factored stage, so it goes into the body.
    """
    extents = [axes[leaf].dom.extent for leaf in leaves]
    splits = [call for call in calls if call.method == "split"]
    exact = tvm.sym.Analyzer().can_prove_equal
    tails = [
        call.axes[0]
        for call in splits
        if not exact(
            math.prod([axes[a].dom.extent for a in call.made]), axes[call.axes[0]].dom.extent
        )
    ]
    if not tails or sum(ir.constant(extent) is None for extent in extents) > 1:
        return None
    roots = [a for a in op.reduce_axis if any(plain(a) in call.axes for call in calls)]
    whole = new_axis("_".join(str(a.var.name) for a in roots), math.prod(extents), REDUCE)
    values = dict(zip(leaves, _digits(whole.var, extents), strict=True))
    for call in reversed(calls):
        if call.method == "split":
            outer, inner = call.made
            values[call.axes[0]] = values[outer] * axes[inner].dom.extent + values[inner]
        else:
            parts = _digits(values[call.made[0]], [axes[a].dom.extent for a in call.axes])
            values.update(zip(call.axes, parts, strict=True))
    values = {axis: simplified(value) for axis, value in values.items()}
    kept = [axis for axis in op.reduce_axis if plain(axis) not in values]
    guards = [values[axis] < axes[axis].dom.extent for axis in tails]
    return _rewritten(op, values, [*kept, whole], guards)


def _rewritten(op: Any, values: Mapping[Axis, Any], axes: list[Any], guards: list[Any]) -> Any:
    old, by_key = op.body[0], {axis.key: value for axis, value in values.items()}
    callback = (tvm.ir.Var, lambda var: by_key.get(ir.identity(var), var))
    sources, condition = tvm_ffi.structural_map(
        [old.source, old.condition], [callback], order="post"
    )
    condition = simplified(tirx.all(*guards, condition))
    return operation(op, op.axis, reduction(old, _guarded(old, sources, condition), axes))


def _guarded(reduce: Any, sources: Sequence[Any], condition: Any) -> list[Any]:
    if _is(condition, 1):
        return list(sources)
    pairs = zip(sources, reduce.combiner.identity_element, strict=True)
    return [tirx.if_then_else(condition, source, neutral) for source, neutral in pairs]


def _digits(value: Any, extents: Sequence[Any]) -> list[Any]:
    digits = []
    for extent in reversed(extents[1:]):
        digits.append(value % extent)
        value = value // extent
    return [value, *reversed(digits)]


def _is(expr: Any, number: int) -> bool:
    return ir.constant(expr) == number
