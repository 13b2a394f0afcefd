"""How TVM's WGSL kernels expect to be bound and dispatched, by wgpu and by a browser alike."""

import math
from dataclasses import dataclass

import numpy as np

from tvm_explorer.lowering.launch_plan import BufferArgument, Launch, ScalarArgument

_BLOCKS_AN_AXIS = 65535
_BINDING_TYPES = {
    "var<storage, read>": "read-only-storage",
    "var<storage, read_write>": "storage",
    "var<uniform>": "uniform",
}


@dataclass(frozen=True)
class Dispatch:
    kernel: str
    buffers: list[int]
    """Bound in this order, and followed by the uniform."""
    uniform: bytes
    workgroups: tuple[int, int, int]


def binding_types(source: str) -> list[str]:
    """The automatic layout would leave out a buffer that the kernel declares and never uses."""
    lines = source.splitlines()
    return [kind for line in lines for text, kind in _BINDING_TYPES.items() if text in line]


def needs_float16(sources: dict[str, str]) -> bool:
    return any("enable f16;" in source for source in sources.values())


def dispatch_of(launch: Launch) -> Dispatch:
    scalars = [it for it in launch.arguments if isinstance(it, ScalarArgument)]
    scalars.append(ScalarArgument(launch.grid[0] - 1, "uint32"))
    # The kernel finds its block along x as z * gridDim.x + x, and ends if that is past the last.
    layers = math.ceil(launch.grid[0] / _BLOCKS_AN_AXIS)
    return Dispatch(
        launch.kernel,
        [it.index for it in launch.arguments if isinstance(it, BufferArgument)],
        b"".join(np.array(it.value, it.dtype).tobytes() for it in scalars),
        (math.ceil(launch.grid[0] / layers), launch.grid[1], layers),
    )
