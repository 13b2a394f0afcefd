"""What each kind of device allows. docs/targets.md gives the source of every number."""

import re
from dataclasses import dataclass, replace
from typing import Any

from tvm_explorer.targets import dtypes, names
from tvm_explorer.targets.spelling import Options

KIB = 1024
_INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class Limits:
    kind: str
    threads_per_block: int
    block_dims: tuple[int, int, int]
    grid_dims: tuple[int, int, int]
    """1 where the axis is refused."""
    shared_bytes: int
    """Of scope `shared`, in one block."""
    dynamic_shared_bytes: int
    """Of `shared.dyn` and `shared` together; 0 where `shared.dyn` does not work."""
    register_bytes: int
    """The local memory that a thread can keep in registers."""
    local_bytes: int | None
    """The hard limit on a thread's private memory."""
    buffer_arguments: int | None
    unsupported_dtypes: frozenset[str]

    def vector_lanes(self, dtype: str) -> frozenset[int] | None:
        """The lane counts that TVM and the vendor's compiler accept, 1 included. None: any."""
        return dtypes.vector_lanes(self.kind, dtype)

    def is_reserved(self, name: str, source: str | None = None) -> bool:
        """Whether a loop or an on-chip buffer of this name breaks the generated code.

        A built-in such as `max` does so only in code that uses it. Given the generated `source`,
        those that it does not use are let through.
        """
        return names.is_reserved(self.kind, name, source)


_CUDA = Limits(
    kind="cuda",
    threads_per_block=1024,
    block_dims=(1024, 1024, 64),
    grid_dims=(_INT32_MAX, 65535, 65535),
    shared_bytes=48 * KIB,
    dynamic_shared_bytes=48 * KIB,
    register_bytes=255 * 4,
    local_bytes=512 * KIB,
    buffer_arguments=4096 // 8,
    unsupported_dtypes=frozenset(),
)
# The most that a block can opt in to, from each compute capability to the next one listed.
_CUDA_SHARED_KIB = {0: 48, 70: 96, 75: 64, 80: 163, 86: 99, 87: 163, 88: 99, 90: 227, 120: 99}

_OPENCL = Limits(
    kind="opencl",
    threads_per_block=256,
    block_dims=(256, 256, 256),
    grid_dims=(_INT32_MAX, _INT32_MAX, _INT32_MAX),
    shared_bytes=16 * KIB,
    dynamic_shared_bytes=0,
    register_bytes=255 * 4,
    local_bytes=None,
    buffer_arguments=1024 // 8,
    unsupported_dtypes=frozenset(),
)
_MALI = replace(
    _OPENCL, shared_bytes=32 * KIB, register_bytes=64 * 4, unsupported_dtypes=frozenset({"float64"})
)
_ADRENO = replace(
    _OPENCL,
    threads_per_block=1024,
    block_dims=(1024, 1024, 1024),
    shared_bytes=32 * KIB,
    unsupported_dtypes=frozenset({"float64"}),
)
_METAL = Limits(
    kind="metal",
    threads_per_block=1024,
    block_dims=(1024, 1024, 1024),
    grid_dims=(_INT32_MAX, _INT32_MAX, _INT32_MAX),
    shared_bytes=32 * KIB,
    dynamic_shared_bytes=0,
    register_bytes=128 * 4,
    local_bytes=None,
    buffer_arguments=31,
    unsupported_dtypes=frozenset({"float64"}),
)
_WEBGPU = Limits(
    kind="webgpu",
    threads_per_block=256,
    block_dims=(256, 256, 64),
    # Each axis allows 65535 blocks. TVM keeps z for itself, to fold a longer x into it.
    grid_dims=(_INT32_MAX, 65535, 1),
    shared_bytes=32 * KIB,
    dynamic_shared_bytes=0,
    register_bytes=255 * 4,
    local_bytes=None,
    buffer_arguments=10,
    unsupported_dtypes=frozenset(
        {"float64", "bfloat16", "int8", "uint8", "int16", "uint16", "int64", "uint64"}
    ),
)
_CPU = Limits(
    kind="llvm",
    threads_per_block=1,
    block_dims=(1, 1, 1),
    grid_dims=(1, 1, 1),
    shared_bytes=0,
    dynamic_shared_bytes=0,
    register_bytes=32 * 64,
    local_bytes=None,
    buffer_arguments=None,
    unsupported_dtypes=frozenset(),
)


def limits_for(target: Options, stated: Options, from_device: dict[str, Any]) -> Limits:
    """The vendor's limits for `target`, overridden by the device's and by those `stated`."""
    limits = replace(_specified(target), **from_device)
    threads = [stated[key] for key in ("max_num_threads", "max_threads_per_block") if key in stated]
    if threads:
        limits = _with_threads(limits, min(threads), widen=not from_device)
    if "max_function_args" in stated:
        limits = replace(limits, buffer_arguments=stated["max_function_args"])
    shared = stated.get("max_shared_memory_per_block")
    if shared is None:
        return limits
    if limits.kind != "cuda":
        return replace(limits, shared_bytes=shared)
    if shared == _CUDA.shared_bytes:  # As every NVIDIA tag says: the static limit.
        return limits
    return replace(
        limits, shared_bytes=min(shared, _CUDA.shared_bytes), dynamic_shared_bytes=shared
    )


def _with_threads(limits: Limits, threads: int, widen: bool) -> Limits:
    # An axis that was bounded only by the block's size follows it; CUDA's z stays at 64.
    x, y, z = (
        threads if widen and size == limits.threads_per_block else min(size, threads)
        for size in limits.block_dims
    )
    return replace(limits, threads_per_block=threads, block_dims=(x, y, z))


def _specified(target: Options) -> Limits:
    if target["kind"] == "cuda":
        return _cuda(int(re.sub(r"\D", "", target["arch"])))
    if target["kind"] == "opencl":
        keys = target["keys"]
        return _MALI if "mali" in keys else _ADRENO if "adreno" in keys else _OPENCL
    return {"metal": _METAL, "webgpu": _WEBGPU, "llvm": _CPU}[target["kind"]]


def _cuda(capability: int) -> Limits:
    shared_kib = _CUDA_SHARED_KIB[max(first for first in _CUDA_SHARED_KIB if first <= capability)]
    return replace(
        _CUDA,
        dynamic_shared_bytes=shared_kib * KIB,
        grid_dims=_CUDA.grid_dims if capability >= 30 else (65535, 65535, 65535),
        register_bytes=_CUDA.register_bytes if capability >= 32 else 63 * 4,
        buffer_arguments=32764 // 8 if capability >= 70 else _CUDA.buffer_arguments,
        unsupported_dtypes=frozenset() if capability >= 53 else frozenset({"float16"}),
    )
