"""Where a remote device is found: `-tracker=HOST:PORT -key=KEY`, or `-rpc=HOST:PORT`."""

import os
from dataclasses import dataclass

from tvm_explorer.errors import ExplorerError
from tvm_explorer.targets.spelling import Options

_OPTIONS = ("rpc", "tracker", "key")
_LOOPBACK = "127.0.0.1"
_PORTS = {"rpc": 9090, "tracker": 9190}


@dataclass(frozen=True)
class Boards:
    host: str
    port: int
    key: str
    through_tracker: bool

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"


def take_boards(typed: Options) -> tuple[Boards | None, Options]:
    """Remove these options from `typed`, as TVM knows none of them. Returns them in full too."""
    given = {key.lower(): typed.pop(key) for key in list(typed) if key.lower() in _OPTIONS}
    if not given:
        return None, {}
    if "rpc" in given and "tracker" in given:
        raise ExplorerError("A target takes -rpc or -tracker, not both.")
    option, key = "rpc" if "rpc" in given else "tracker", given.get("key", "")
    if not isinstance(key, str) or (option == "tracker" and not key):
        raise ExplorerError("The target needs the boards' key, such as -key=rk3399.")
    # TVM's own tools read these two.
    usual = f"{os.environ.get('TVM_TRACKER_HOST', '')}:{os.environ.get('TVM_TRACKER_PORT', '')}"
    address = given.get(option, usual)
    host, _, port = ("" if address is True else str(address)).partition(":")
    if host.isdigit() and not port:
        host, port = "", host
    if port and not (port.isdecimal() and 0 < int(port) < 2**16):
        raise ExplorerError(f"The target's option {option} needs HOST:PORT, not {address}.")
    boards = Boards(host or _LOOPBACK, int(port or _PORTS[option]), key, option == "tracker")
    return boards, {option: boards.address, **({"key": key} if key else {})}
