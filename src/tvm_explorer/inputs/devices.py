"""A script's own use of a device that TVM does not have on this machine."""

import re

from tvm_explorer.inputs.script import STOPPED, Stop

_MISSING = re.compile(
    r"Device API (\w+) is not enabled"
    r"|(?i:(cuda)).*(?:no CUDA-capable device|version is insufficient|invalid device ordinal)"
)


def no_device(kind: str) -> Stop:
    message = f"The script stops here, because TVM has no {kind} device on this machine."
    return Stop(message, STOPPED)


def as_stop(error: Exception) -> Stop | None:
    """The stop that an exception stands for, if any."""
    if isinstance(error, Stop):
        return error
    found = _MISSING.search(str(error))
    return no_device((found[1] or found[2]).lower()) if found else None
