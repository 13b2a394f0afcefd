"""What the devices in this machine say about themselves."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tvm_explorer.targets.spelling import Options

if TYPE_CHECKING:
    import pyopencl


@dataclass(frozen=True)
class DeviceLimits:
    options: Options = field(default_factory=dict)
    """Those that a TVM target can state."""
    overrides: dict[str, Any] = field(default_factory=dict)
    """Fields of `Limits` for which TVM has no option."""


NOTHING = DeviceLimits()


def opencl_devices() -> list[pyopencl.Device]:
    """The devices of all platforms, GPUs first. `from_device` counts in this order."""
    import pyopencl

    devices: list[pyopencl.Device] = []
    # Having no platform, and a platform having no device, are both errors in OpenCL.
    with contextlib.suppress(pyopencl.Error):
        for platform in pyopencl.get_platforms():
            with contextlib.suppress(pyopencl.Error):
                devices += platform.get_devices()
    return sorted(devices, key=lambda device: not device.type & pyopencl.device_type.GPU)


def tvm_device(kind: str, index: int = 0) -> Any | None:
    """The CUDA or Metal device of TVM's own runtime, if it is there."""
    import tvm

    if kind == "cuda" and has_cuda_driver():
        _load_cuda_runtime()
    device = tvm.device(kind, index)
    return device if device.exist else None


@functools.cache
def has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


@functools.cache
def _load_cuda_runtime() -> None:
    """TVM skips its CUDA runtime without a word when libcudart is only in a wheel."""
    import tvm
    from tvm_ffi.libinfo import load_lib_ctypes

    if tvm.get_global_func("device_api.cuda", allow_missing=True) is not None:
        return
    with contextlib.suppress(ImportError, OSError, RuntimeError):
        from cuda import pathfinder

        pathfinder.load_nvidia_dynamic_lib("cudart")
        load_lib_ctypes(
            package="tvm",
            target_name="tvm_runtime_cuda",
            extra_lib_paths=[Path(tvm.__file__).parent / "lib"],
            mode="RTLD_LOCAL",
        )


def cuda_arch(index: int = 0) -> str | None:
    device = tvm_device("cuda", index)
    return "sm_" + device.compute_version.replace(".", "") if device else None


def limits_of_device(kind: str, index: int) -> DeviceLimits:
    """Nothing if there is no such device, so that a notebook still opens on another machine."""
    if kind == "opencl":
        devices = opencl_devices()
        return _opencl_limits(devices[index]) if index < len(devices) else NOTHING
    device = tvm_device(kind, index) if kind in ("cuda", "metal") else None
    if device is None:
        return NOTHING
    options = {"max_num_threads": device.max_threads_per_block}
    if kind == "cuda":
        options["arch"] = cuda_arch(index)
    return DeviceLimits({**options, "max_threads_per_block": device.max_threads_per_block})


def _opencl_limits(device: pyopencl.Device) -> DeviceLimits:
    extensions = device.extensions.split()
    needs = {"float16": "cl_khr_fp16", "float64": "cl_khr_fp64"}
    return DeviceLimits(
        {
            "max_num_threads": device.max_work_group_size,
            "max_threads_per_block": device.max_work_group_size,
            "max_shared_memory_per_block": device.local_mem_size,
        },
        {
            "block_dims": tuple(device.max_work_item_sizes[:3]),
            "unsupported_dtypes": frozenset(
                dtype for dtype, extension in needs.items() if extension not in extensions
            ),
        },
    )
