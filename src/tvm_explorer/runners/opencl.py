"""OpenCL through pyopencl, driven by the launch plan: TVM's wheels have no OpenCL runtime."""

import functools
import math
import statistics
import sys
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pyopencl as cl

from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.lowering.launch_plan import BufferArgument, Launch, LaunchPlan
from tvm_explorer.lowering.pipeline import Lowering
from tvm_explorer.runners.adapter import (
    Image,
    KernelFailed,
    Memory,
    describe,
    gist,
    kernel_sources,
    plan_of,
)
from tvm_explorer.runners.results import NoDevice
from tvm_explorer.targets import Target
from tvm_explorer.targets.present import opencl_devices

_PROBE = "__kernel void probe(__global float* x) { x[0] = 1.0f; }"
_EXTENSIONS = {"cl_khr_fp16": "float16", "cl_khr_fp64": "float64"}
_INSTALL = (
    "install your GPU's OpenCL driver, or for the CPU run `sudo apt install pocl-opencl-icd`"
    if sys.platform == "linux"
    else "install your GPU's OpenCL driver"
)


def open_runner(target: Target) -> "OpenCLRunner":
    devices = opencl_devices()
    if not devices:
        raise NoDevice(f"There is no OpenCL device here; {_INSTALL}.")
    if target.device_index is not None and target.device_index < len(devices):
        devices = [devices[target.device_index]]
    families = {"mali", "adreno"} & set(target.tvm.keys)
    devices.sort(key=lambda device: not any(family in device.name.lower() for family in families))
    for device in devices:
        if queue := _working_queue(device):
            return OpenCLRunner(queue, target)
    raise NoDevice(f"The OpenCL device {devices[0].name} cannot compile a kernel; {_INSTALL}.")


@functools.cache
def _working_queue(device: cl.Device) -> cl.CommandQueue | None:
    """Some drivers list a device for which they cannot compile."""
    try:
        context = cl.Context([device])
        _compile(context, _PROBE)
        return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    except cl.Error:
        return None


def _compile(context: cl.Context, source: str) -> cl.Program:
    program = cl.Program(context, source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program.build(options=["-w"])
    return program


class OpenCLRunner:
    def __init__(self, queue: cl.CommandQueue, target: Target) -> None:
        device = queue.device
        self._queue, self._target = queue, target
        self.is_cpu = not device.type & (cl.device_type.GPU | cl.device_type.ACCELERATOR)
        self.device = describe(device.name.strip(), self.is_cpu, "OpenCL", target)
        self.memory = Memory(device.global_mem_size, device.max_mem_alloc_size)

    def build(self, lowering: Lowering, sizes: Mapping[str, Number]) -> "OpenCLProgram":
        plan = plan_of(lowering, sizes)
        source = "\n".join(kernel_sources(lowering).values())
        self._require_capable(plan, source)
        if not plan.launches:
            return OpenCLProgram(self._queue, plan, {})
        try:
            kernels = _compile(self._queue.context, source).all_kernels()
        except cl.Error as error:
            raise KernelFailed(f"The OpenCL compiler refuses the kernel: {gist(error)}") from None
        return OpenCLProgram(
            self._queue, plan, {kernel.function_name: kernel for kernel in kernels}
        )

    def _require_capable(self, plan: LaunchPlan, source: str) -> None:
        """What the target allows and this device lacks is not the kernel's fault."""
        device = self._queue.device
        for extension, dtype in _EXTENSIONS.items():
            if f"#ifdef {extension}" in source and extension not in device.extensions.split():
                raise NoDevice(
                    f"{device.name} has no {dtype}; this needs an OpenCL device with {extension}."
                )
        threads = max((math.prod(launch.block) for launch in plan.launches), default=0)
        if device.max_work_group_size < threads <= self._target.limits.threads_per_block:
            raise NoDevice(
                f"{device.name} allows {device.max_work_group_size} threads a block; "
                f"this needs a device that allows {threads}."
            )


class OpenCLProgram:
    def __init__(
        self, queue: cl.CommandQueue, plan: LaunchPlan, kernels: Mapping[str, cl.Kernel]
    ) -> None:
        self.intermediates = plan.intermediates
        self._queue, self._launches, self._kernels = queue, plan.launches, kernels
        self._buffers: list[cl.Buffer] = []

    def run(self, images: Sequence[Image]) -> None:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._buffers.clear()
        try:
            self._buffers += [cl.Buffer(self._queue.context, flags, hostbuf=it) for it in images]
            self._enqueue_all()
            for image, buffer in zip(images, self._buffers, strict=True):
                cl.enqueue_copy(self._queue, image, buffer)
        except cl.Error as error:
            raise KernelFailed(f"OpenCL cannot launch the kernel: {gist(error)}") from None

    def time(self, number: int, repeats: int) -> list[float]:
        return [self._mean_seconds(number) if self._launches else 0.0 for _ in range(repeats)]

    def _mean_seconds(self, number: int) -> float:
        runs = [self._enqueue_all() for _ in range(number)]
        self._queue.finish()
        return statistics.fmean(run[-1].profile.end - run[0].profile.start for run in runs) / 1e9

    def _enqueue_all(self) -> list[cl.Event]:
        return [self._enqueue(launch) for launch in self._launches]

    def _enqueue(self, launch: Launch) -> cl.Event:
        kernel = self._kernels[launch.kernel]
        for position, argument in enumerate(launch.arguments):
            if isinstance(argument, BufferArgument):
                kernel.set_arg(position, self._buffers[argument.index])
            else:
                kernel.set_arg(position, np.dtype(argument.dtype).type(argument.value))
        threads = tuple(map(math.prod, zip(launch.grid, launch.block, strict=True)))
        return cl.enqueue_nd_range_kernel(self._queue, kernel, threads, launch.block)
