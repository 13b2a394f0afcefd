"""Schedule TVM GPU kernels by clicking. Importing this imports neither TVM nor Jupyter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tvm_explorer.errors import ExplorerError, StepRefused

if TYPE_CHECKING:
    from tvm_explorer.diagnostics.diagnostic import Diagnostic
    from tvm_explorer.jupyter.widget import ExplorerWidget

__all__ = ["ExplorerError", "StepRefused", "check", "explore"]


def explore(
    obj: Any, target: Any = None, *, original: Any = None, function: str | None = None
) -> ExplorerWidget:
    """Open TE tensors, a `PrimFunc`, a `Schedule`, an `IRModule` or TVMScript text.

    With `original`, the function that a `Schedule` was made from, its steps become history.
    `function` picks one of a module's functions. The default target is this machine's best.
    """
    from tvm_explorer.explorer.backend import STEPS

    STEPS.lane.start()  # It imports TVM while this process imports the rest.
    from tvm_explorer.explorer.model import Explorer
    from tvm_explorer.inputs.objects import programs_of
    from tvm_explorer.jupyter.widget import ExplorerWidget
    from tvm_explorer.schedule.program import one_program

    return ExplorerWidget(Explorer(one_program(programs_of(obj, original), function), target))


def check(obj: Any, target: Any = None, *, original: Any = None) -> list[Diagnostic]:
    """The diagnostics for all that `explore` takes, of every function in it."""
    from tvm_explorer.explorer.backend import CHECKS
    from tvm_explorer.explorer.document import Document
    from tvm_explorer.inputs.objects import programs_of

    documents = (Document.open(program, target, CHECKS) for program in programs_of(obj, original))
    return [diagnostic for document in documents for diagnostic in document.diagnose()]


def load_ipython_extension(shell: Any) -> None:
    from tvm_explorer.explorer.backend import STEPS

    STEPS.lane.start()
    from tvm_explorer.jupyter.magic import register

    register(shell)
