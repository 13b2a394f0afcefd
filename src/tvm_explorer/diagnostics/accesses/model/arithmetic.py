"""What the operations in values do to real numbers. NaN stands for "cannot tell"."""

import math
import operator
from collections.abc import Callable, Sequence
from hashlib import blake2b

PRIME = 2**61 - 1
_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "not": operator.not_,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "min": min,
    "max": max,
    "select": lambda test, then, other: then if test else other,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    **{
        name: getattr(math, name)
        for name in (
            "exp",
            "log",
            "sqrt",
            "tanh",
            "erf",
            "sin",
            "cos",
            "pow",
            "fabs",
            "floor",
            "ceil",
        )
    },
}


def compute(op: str, args: Sequence[float]) -> float:
    if any(map(math.isnan, args)):
        return math.nan
    try:
        if op.startswith("cast "):
            return int(args[0]) if "int" in op else bool(args[0]) if "bool" in op else args[0]
        return float(_OPERATIONS[op](*args)) if op in _OPERATIONS else math.nan
    except (ArithmeticError, ValueError):
        return math.nan


def digest(*parts: object) -> int:
    """Evenly spread below `PRIME`, and the same in every run."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest(), "big") % PRIME


def sample_input(position: int, address: int, is_integer: bool) -> float:
    """The one fixed choice of inputs for which witnesses are computed."""
    drawn = digest(position, address)
    return drawn % 97 + 1 if is_integer else 0.5 + drawn / PRIME
