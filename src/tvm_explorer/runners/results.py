"""What running a kernel gives back. Plain values, so that they cross to a process without TVM."""

from dataclasses import dataclass

from tvm_explorer.errors import ExplorerError


@dataclass(frozen=True)
class KernelResources:
    kernel: str
    threads: int
    shared_bytes: int
    registers: int | None = None
    """Of one thread. This and the following come from CUDA's compiler alone."""
    spill_bytes: int | None = None
    local_bytes: int | None = None
    """A thread's stack: its spills, and the arrays that did not become registers."""
    occupancy: float | None = None


@dataclass(frozen=True)
class Measurement:
    device: str
    """What really ran the kernel."""
    correct: bool
    median_s: float | None = None
    """None unless the values were right."""
    spread_s: float | None = None
    """The interquartile range of the repeats."""
    note: str | None = None
    step: int | None = None
    """The index of the step that made it wrong."""
    operations: float | None = None
    moved_bytes: int | None = None
    resources: tuple[KernelResources, ...] = ()
    discarded: bool = False
    """Whether the checker refused it, so that it was never compiled."""
    wrong_values: bool = False
    """Whether it ran to its end and gave them, which a kernel that failed otherwise did not."""


@dataclass(frozen=True)
class Ceilings:
    device: str
    flops: float
    """In float32 operations a second."""
    bandwidth: float
    """In bytes a second."""


@dataclass(frozen=True)
class Availability:
    target: str
    can_build: bool
    device: str | None
    remedy: str | None
    """What running this target needs, when there is no device."""


class NoDevice(ExplorerError):
    """Nothing here can run this. The message says what to install, or what is needed."""
