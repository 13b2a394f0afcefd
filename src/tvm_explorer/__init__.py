"""Schedule TVM GPU kernels by clicking. Importing this imports neither TVM nor Jupyter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tvm_explorer.errors import ExplorerError, StepRefused

if TYPE_CHECKING:
    from tvm_explorer.diagnostics.diagnostic import Diagnostic
    from tvm_explorer.diagnostics.explaining import Explanation
    from tvm_explorer.jupyter.opening import Widget

__all__ = ["ExplorerError", "StepRefused", "check", "explain", "explore"]


def explore(
    obj: Any, target: Any = None, *, original: Any = None, function: str | None = None
) -> Widget:
    """Open TE tensors, a `PrimFunc`, a `Schedule`, an `IRModule` or TVMScript text.

    With `original`, the function that a `Schedule` was made from, its steps become history.
    A model opens as a table of its kernels, unless `function` picks one.
    The default target is this machine's best.
    """
    from tvm_explorer.explorer.backend import STEPS

    STEPS.lane.start()  # It imports TVM while this process imports the rest.
    from tvm_explorer.inputs.objects import programs_of, subject_of
    from tvm_explorer.jupyter.opening import widget_for

    subject = subject_of(obj)
    return widget_for(subject, programs_of(subject, original), target, function)


def check(obj: Any, target: Any = None, *, original: Any = None) -> list[Diagnostic]:
    """The diagnostics for all that `explore` takes, of every function in it."""
    from tvm_explorer.explorer.batch import check_all
    from tvm_explorer.inputs.objects import programs_of, subject_of

    checked = check_all(programs_of(subject_of(obj), original), target)
    return [diagnostic for _, diagnostics in checked for diagnostic in diagnostics]


def explain(text: object) -> Explanation:
    """What an error message of any TVM version means, the names in it, and what to do."""
    from tvm_explorer.diagnostics import explaining

    return explaining.explain(text)


def load_ipython_extension(shell: Any) -> None:
    from tvm_explorer.explorer.backend import STEPS

    STEPS.lane.start()
    from tvm_explorer.jupyter.magic import register

    register(shell)
