"""What a device API provides. Each adapter is a module with `open_runner(target) -> Runner`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.lowering.launch_plan import Intermediate, LaunchPlan, read_launch_plan
from tvm_explorer.lowering.pipeline import Lowering
from tvm_explorer.targets import Target

_PLACE = re.compile(r"(error: )?\S+\.cl:\d+:\d+: (error: )?")  # In a temporary file.

Image = NDArray[np.uint8]
"""The bytes of one buffer. There are more than the tensor needs, in a multiple of four."""


class KernelFailed(ExplorerError):
    """The kernel does not compile or does not launch."""


@dataclass(frozen=True)
class Memory:
    total_bytes: int
    buffer_bytes: int


class Program(Protocol):
    @property
    def intermediates(self) -> Sequence[Intermediate]:
        """The buffers that `run` needs after those of the parameters."""

    def run(self, images: Sequence[Image]) -> None:
        """Copy the images to the device, run once, and copy the buffers back into the images."""

    def time(self, number: int, repeats: int) -> list[float]:
        """For each repeat, the mean seconds of `number` runs on the buffers of the last `run`."""


class Runner(Protocol):
    @property
    def device(self) -> str:
        """What runs the kernels, in words that admit it when that is not what the target names."""

    @property
    def memory(self) -> Memory | None:
        """None where the device uses the host's memory."""

    def build(self, lowering: Lowering, sizes: Mapping[str, Number]) -> Program:
        """Compile, and allocate nothing yet."""


def plan_of(lowering: Lowering, sizes: Mapping[str, Number]) -> LaunchPlan:
    plan = read_launch_plan(lowering.kernels, sizes)
    for launch in plan.launches:
        if min(launch.grid + launch.block) < 0:
            raise KernelFailed(f"{launch.kernel} would be launched with a negative size.")
    return plan


def kernel_sources(lowering: Lowering) -> dict[str, str]:
    """Each kernel's own source. TVM keeps them apart, and shows them under these headings."""
    if failure := lowering.generated.failure:
        raise KernelFailed(f"TVM cannot generate the kernel: {gist(failure.text)}")
    sources: dict[str, str] = {}
    for section in lowering.generated.source.split("// Function: ")[1:]:
        name, _, text = section.partition("\n")
        sources[name] = sources.get(name, "") + text
    return sources


def gist(message: object) -> str:
    """The line of a compiler's or a driver's message that says what is wrong."""
    lines = [line.strip() for line in str(message).splitlines() if line.strip()] or ["no reason"]
    line = next((line for line in lines if "error:" in line.lower()), lines[0])
    return _PLACE.sub("", line)[:300]


def describe(name: str, is_cpu: bool, api: str, target: Target) -> str:
    """Name a device that a portable API found, which may not be the one that the target means."""
    if is_cpu:
        return f"{name} ({api} on the CPU, standing in for a GPU)"
    for family in ("mali", "adreno"):
        if family in target.tvm.keys and family not in name.lower():
            return f"{name} ({api}, standing in for {family.capitalize()})"
    return f"{name} ({api})"
