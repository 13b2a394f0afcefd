"""The GPU of the user's browser. `widgets/src/gpu/` carries out these orders through WebGPU."""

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
from tvm_explorer.workers import ask_caller

_CHUNK_BYTES = 4 << 20
"""Jupyter's server drops a connection that sends it more than 10 MiB at once."""


def _order(name: str, data: bytes = b"", **fields: Any) -> tuple[Any, bytes]:
    answer, returned = ask_caller(({"order": name, **fields}, data))
    if "error" in answer:
        if name == "open":
            raise NoDevice(answer["error"])
        raise KernelFailed(f"The browser cannot {name} the kernel: {gist(answer['error'])}")
    return answer.get("value"), returned


def open_runner(target: Target) -> "BrowserRunner":
    return BrowserRunner(_order("open")[0], target)


class BrowserRunner:
    def __init__(self, adapter: dict[str, Any], target: Target) -> None:
        api = "the browser's WebGPU" + ("" if adapter["timestamps"] else ", by the page's clock")
        self.device = describe(adapter["name"], adapter["is_cpu"], api, target)
        self.memory = Memory(1 << 62, adapter["buffer_bytes"])
        self._has_float16 = adapter["float16"]

    def build(self, lowering: Lowering, sizes: Mapping[str, Number]) -> "BrowserProgram":
        plan, sources = plan_of(lowering, sizes), kernel_sources(lowering)
        if wgsl.needs_float16(sources) and not self._has_float16:
            raise NoDevice(f"{self.device} has no float16; this needs a device with shader-f16.")
        kernels = [
            {"name": name, "source": source, "bindings": wgsl.binding_types(source)}
            for name, source in sources.items()
        ]
        _order("build", kernels=kernels)
        return BrowserProgram(plan)


class BrowserProgram:
    def __init__(self, plan: LaunchPlan) -> None:
        self.intermediates = plan.intermediates
        self._dispatches = [
            {**vars(dispatch), "uniform": list(dispatch.uniform)}
            for dispatch in map(wgsl.dispatch_of, plan.launches)
        ]

    def run(self, images: Sequence[Image]) -> None:
        _order("allocate", sizes=[image.size for image in images], dispatches=self._dispatches)
        chunks = [
            ({"buffer": index, "offset": offset}, image[offset : offset + _CHUNK_BYTES])
            for index, image in enumerate(images)
            for offset in range(0, image.size, _CHUNK_BYTES)
        ]
        for place, chunk in chunks:
            _order("write", chunk.tobytes(), **place)
        _order("run")
        for place, chunk in chunks:
            chunk[:] = np.frombuffer(_order("read", b"", size=chunk.size, **place)[1], np.uint8)

    def time(self, number: int, repeats: int) -> list[float]:
        return [float(seconds) for seconds in _order("time", number=number, repeats=repeats)[0]]
