"""WebGPU through wgpu, driven by the launch plan: TVM's own WebGPU runtime needs a browser."""

import contextlib
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.lowering.launch_plan import LaunchPlan
from tvm_explorer.lowering.pipeline import Lowering
from tvm_explorer.runners import wgsl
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

try:
    import wgpu
except ImportError:
    wgpu = None


def open_runner(target: Target) -> "WebGpuRunner":
    if wgpu is None:
        raise NoDevice('WebGPU needs wgpu; run `pip install ".[webgpu]"` in the project\'s folder.')
    return WebGpuRunner(_device(), target)


@functools.cache
def _device() -> Any:
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    # Mesa's layer that orders the devices opens a display, and crashes beside pygraphviz's libxcb.
    os.environ.setdefault("NODEVICE_SELECT", "1")
    with contextlib.suppress(RuntimeError):  # Too late if an earlier call found no device.
        set_instance_extras(["Vulkan", "Metal", "DX12"])  # OpenGL cannot run all of WGSL.
    adapters = [it for it in wgpu.gpu.enumerate_adapters_sync() if "timestamp-query" in it.features]
    if not adapters:
        raise NoDevice(
            "There is no WebGPU device here; install your GPU's driver, "
            "or for the CPU on Linux run `sudo apt install mesa-vulkan-drivers`."
        )
    order = {"DiscreteGPU": 0, "IntegratedGPU": 1}
    adapter = min(adapters, key=lambda it: order.get(it.info["adapter_type"], 2))
    features = {"timestamp-query", "shader-f16", "subgroups"} & set(adapter.features)
    return adapter.request_device_sync(required_features=list(features))


class WebGpuRunner:
    def __init__(self, device: Any, target: Target) -> None:
        info = device.adapter.info
        self._device = device
        self.device = describe(info["device"], info["adapter_type"] == "CPU", "WebGPU", target)
        # WebGPU does not say how much memory there is.
        self.memory = Memory(1 << 62, device.limits["max-storage-buffer-binding-size"])

    def build(self, lowering: Lowering, sizes: Mapping[str, Number]) -> "WebGpuProgram":
        plan = plan_of(lowering, sizes)
        sources = kernel_sources(lowering)
        if wgsl.needs_float16(sources) and "shader-f16" not in self._device.features:
            raise NoDevice(f"{self.device} has no float16; this needs a device with shader-f16.")
        try:
            pipelines = {name: self._pipeline(name, source) for name, source in sources.items()}
        except wgpu.GPUError as error:
            raise KernelFailed(f"The WGSL compiler refuses the kernel: {gist(error)}") from None
        return WebGpuProgram(self._device, plan, pipelines)

    def _pipeline(self, name: str, source: str) -> Any:
        entries = [
            {"binding": binding, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for binding, kind in enumerate(wgsl.binding_types(source))
        ]
        device = self._device
        group = device.create_bind_group_layout(entries=entries)
        return device.create_compute_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=[group]),
            compute={"module": device.create_shader_module(code=source), "entry_point": name},
        )


class WebGpuProgram:
    def __init__(self, device: Any, plan: LaunchPlan, pipelines: Mapping[str, Any]) -> None:
        self.intermediates = plan.intermediates
        self._device, self._pipelines = device, pipelines
        self._dispatches = [wgsl.dispatch_of(launch) for launch in plan.launches]
        self._groups: list[Any] = []

    def run(self, images: Sequence[Image]) -> None:
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
        try:
            buffers = [self._device.create_buffer_with_data(data=it, usage=usage) for it in images]
            self._groups = [self._bind(dispatch, buffers) for dispatch in self._dispatches]
            self._seconds(1)
            for image, buffer in zip(images, buffers, strict=True):
                image[:] = np.frombuffer(self._device.queue.read_buffer(buffer), np.uint8)
        except wgpu.GPUError as error:
            raise KernelFailed(f"WebGPU cannot launch the kernel: {gist(error)}") from None

    def time(self, number: int, repeats: int) -> list[float]:
        return [self._seconds(number) / number for _ in range(repeats)]

    def _bind(self, dispatch: wgsl.Dispatch, buffers: Sequence[Any]) -> Any:
        bound = [buffers[index] for index in dispatch.buffers]
        bound.append(self._device.create_buffer_with_data(data=dispatch.uniform, usage="UNIFORM"))
        return self._device.create_bind_group(
            layout=self._pipelines[dispatch.kernel].get_bind_group_layout(0),
            entries=[{"binding": at, "resource": {"buffer": it}} for at, it in enumerate(bound)],
        )

    def _seconds(self, number: int) -> float:
        device = self._device
        clock = device.create_query_set(type="timestamp", count=2)
        ticks = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass(
            timestamp_writes={
                "query_set": clock,
                "beginning_of_pass_write_index": 0,
                "end_of_pass_write_index": 1,
            }
        )
        for dispatch, group in list(zip(self._dispatches, self._groups, strict=True)) * number:
            commands.set_pipeline(self._pipelines[dispatch.kernel])
            commands.set_bind_group(0, group)
            commands.dispatch_workgroups(*dispatch.workgroups)
        commands.end()
        encoder.resolve_query_set(clock, 0, 2, ticks, 0)
        device.queue.submit([encoder.finish()])
        start, end = device.queue.read_buffer(ticks).cast("Q")
        return float(end - start) * _nanoseconds_a_tick(device) / 1e9


def _nanoseconds_a_tick(device: Any) -> float:
    """The standard says 1, but wgpu passes on the driver's ticks, and its Python API hides this."""
    from wgpu.backends.wgpu_native import lib

    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal))
