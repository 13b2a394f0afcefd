"""Makes a widget's first menu as quick as its later ones."""

import contextlib
import threading

from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer.backend import AHEAD
from tvm_explorer.explorer.model import Explorer


def warm_up(explorer: Explorer) -> None:
    """Have the worker of menus and previews replay and lower the schedule before it is asked to."""

    def work() -> None:
        with contextlib.suppress(ExplorerError):
            explorer.checker.wait()  # The user is waiting for that, and cores may be few.
            document = explorer.document
            document.ask(AHEAD, "view", len(document.steps))

    threading.Thread(target=work, daemon=True).start()
