"""What running a kernel gives back. Plain values, so that they cross to a process without TVM."""

from dataclasses import dataclass

from tvm_explorer.errors import ExplorerError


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


@dataclass(frozen=True)
class Availability:
    target: str
    can_build: bool
    device: str | None
    remedy: str | None
    """What running this target needs, when there is no device."""


class NoDevice(ExplorerError):
    """Nothing here can run this. The message says what to install, or what is needed."""
