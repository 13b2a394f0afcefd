"""Opens users' files. They run in a worker, so that a crash there is an error and no more."""

from typing import Any

from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer.backend import CHECKS
from tvm_explorer.explorer.batch import Checked, check_all
from tvm_explorer.explorer.document import Document
from tvm_explorer.schedule.program import one_program
from tvm_explorer.workers import WorkerDied

_FILE_SECONDS = 600
_FILE_BYTES = 8 << 30


def check_file(
    path: str, name: str | None, target: str | None, function: str | None
) -> list[Checked]:
    """A document and its diagnostics for each function, or for the one that is named."""
    programs = _run(path, name)
    chosen = programs if function is None else [one_program(programs, function)]
    return check_all(chosen, target)


def open_one(path: str, name: str | None, target: str | None, function: str | None) -> Document:
    return Document.open(one_program(_run(path, name), function), target, CHECKS)


def open_whole(
    path: str, name: str | None, target: str | None, function: str | None
) -> tuple[list[Document], str | None]:
    """A model's kernels and its module, as JSON; or else one document and None."""
    programs, module = _run(path, name, "run_model_file")
    if module is None or function is not None:
        programs, module = [one_program(programs, function)], None
    return [Document.open(program, target, CHECKS) for program in programs], module


def _run(path: str, name: str | None, function: str = "run_file") -> Any:
    job = f"tvm_explorer.inputs.code:{function}"
    try:
        return CHECKS.call(job, path, name, seconds=_FILE_SECONDS, memory_bytes=_FILE_BYTES)
    except WorkerDied as death:
        raise ExplorerError(f"Running the file {death}.") from None
