"""Opens users' files. They run in a worker, so that a crash there is an error and no more."""

from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer.backend import CHECKS
from tvm_explorer.explorer.document import Document
from tvm_explorer.schedule.program import Program, one_program
from tvm_explorer.workers import WorkerDied

_FILE_SECONDS = 600
_FILE_BYTES = 8 << 30


def open_file(
    path: str, name: str | None, target: str | None, function: str | None
) -> list[Document]:
    """One document for each function, or for the one that is named."""
    programs = _run(path, name)
    chosen = programs if function is None else [one_program(programs, function)]
    return [Document.open(program, target, CHECKS) for program in chosen]


def open_one(path: str, name: str | None, target: str | None, function: str | None) -> Document:
    return Document.open(one_program(_run(path, name), function), target, CHECKS)


def _run(path: str, name: str | None) -> list[Program]:
    job = "tvm_explorer.inputs.code:run_file"
    try:
        return list(CHECKS.call(job, path, name, seconds=_FILE_SECONDS, memory_bytes=_FILE_BYTES))
    except WorkerDied as death:
        raise ExplorerError(f"Running the file {death}.") from None
