"""The names that a variable cannot have in each language that TVM generates."""

_OPENCL = frozenset(
    ["kernel", "global", "local", "constant", "private", "half", "bool", "uint", "uchar", "ushort", "ulong", "restrict", "inline"]
)


def is_reserved(kind: str, name: str) -> bool:
    return kind == "opencl" and name in _OPENCL
