"""Computes the scalar expressions of shapes and host code, given their variables."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tvm
from tvm import tirx

from tvm_explorer.errors import ExplorerError

Number = int | float


def _truncated_quotient(a: Number, b: Number) -> Number:
    if isinstance(a, float):
        return a / b
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _truncated_quotient,
    "Mod": lambda a, b: a - b * _truncated_quotient(a, b),
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": min,
    "Max": max,
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
}


class NotComputable(ExplorerError):
    """The expression needs more than the given variables."""


def evaluate(expr: Any, values: Mapping[Any, Number]) -> Number:
    """The value of `expr`, where `values` maps TVM variables to numbers."""
    if isinstance(expr, tirx.IntImm | tirx.FloatImm):
        constant: Number = expr.value
        return constant
    if isinstance(expr, tvm.ir.Var):
        if expr not in values:
            raise NotComputable(f"The host code uses {expr.name}, which has no value there.")
        return values[expr]

    def value(operand: Any) -> Any:
        return evaluate(operand, values)

    result: Number
    match type(expr).__name__:
        case name if name in _BINARY:
            try:
                result = _BINARY[name](value(expr.a), value(expr.b))
            except ZeroDivisionError:
                raise NotComputable(f"With these sizes {expr} divides by zero.") from None
        case "And":
            result = value(expr.a) and value(expr.b)
        case "Or":
            result = value(expr.a) or value(expr.b)
        case "Not":
            result = not value(expr.a)
        case "BitwiseNot":
            result = ~value(expr.a)
        case "Cast":
            result = np.array(value(expr.value)).astype(str(expr.ty.dtype)).item()
        case "Select":
            result = value(expr.true_value if value(expr.condition) else expr.false_value)
        case "Let":
            result = evaluate(expr.body, {**values, expr.var: value(expr.value)})
        case "Call":
            result = _call(expr, value)
        case _:
            raise NotComputable(f"The host code needs {expr}, which is not known before the run.")
    return result


def _call(call: Any, value: Callable[[Any], Any]) -> Any:
    name = call_name(call)
    if name == "likely":
        return value(call.args[0])
    if name == "if_then_else":
        return value(call.args[1] if value(call.args[0]) else call.args[2])
    function = getattr(np, name, None)
    if not isinstance(function, np.ufunc):
        raise NotComputable(f"The host code calls {name}, which the explorer cannot compute.")
    return function(*map(value, call.args)).item()


def call_name(call: Any) -> str:
    """The operator's name without its dialect: "exp", not "tirx.exp"."""
    name = call.op.name if isinstance(call.op, tvm.ir.Op) else call.op.name_hint
    return str(name).rpartition(".")[2]
