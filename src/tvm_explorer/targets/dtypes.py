"""The vector types that each of TVM's source generators can spell."""

_UP_TO_FOUR = frozenset({1, 2, 3, 4})
_OPENCL = _UP_TO_FOUR | {8, 16}
# CUDA has no vectors longer than four, so TVM packs longer ones into wider elements.
_CUDA_BY_DTYPE = {
    **dict.fromkeys(["float16", "bfloat16"], frozenset({1, 2, 4, 6, 8})),
    **dict.fromkeys(["float32", "int32", "uint32", "int16", "uint16"], _UP_TO_FOUR | {6, 8}),
    **dict.fromkeys(["int8", "uint8"], _UP_TO_FOUR | {8, 16}),
}


def vector_lanes(kind: str, dtype: str) -> frozenset[int] | None:
    if kind == "llvm":
        return None
    if kind == "cuda":
        return _CUDA_BY_DTYPE.get(dtype, _UP_TO_FOUR)
    return _OPENCL if kind == "opencl" else _UP_TO_FOUR
