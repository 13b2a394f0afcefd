"""The code that is running now: its current line, and what has to be said about it."""

from __future__ import annotations

import sys
import traceback
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from tvm_explorer.errors import ExplorerError
from tvm_explorer.schedule.program import Note

NO_EQUIVALENT, NO_EFFECT, STOPPED = "no-equivalent", "no-effect", "script-stopped"


@dataclass
class Script:
    filename: str | None = None
    looks_classic: bool = False
    schedules: list[Any] = field(default_factory=list)
    """The classic schedules that it has made."""
    notes: list[Note] = field(default_factory=list)
    stop: Note | None = None
    """Why it ended early."""

    def failure(self) -> ExplorerError:
        """For when it has left nothing to open."""
        if self.stop is None:
            return ExplorerError(
                "The code makes no schedule, module, function or computed TE tensor."
            )
        return ExplorerError(f"Line {self.stop.line}: {self.stop.message}")

    def line(self) -> int | None:
        frames = traceback.walk_stack(sys._getframe())
        return next((n for frame, n in frames if frame.f_code.co_filename == self.filename), None)

    def line_of(self, error: BaseException) -> int | None:
        frames = reversed(traceback.extract_tb(error.__traceback__))
        return next((frame.lineno for frame in frames if frame.filename == self.filename), None)


RUNNING: ContextVar[Script | None] = ContextVar("running", default=None)


def running() -> Script:
    """A schedule may be used after its cell has ended, and then there are no lines."""
    return RUNNING.get() or Script()


def note_here(rule: str, message: str) -> Note:
    return Note(rule, message, running().line())


class Stop(ExplorerError):
    """Ends the script at this line. What it has made so far is kept."""

    def __init__(self, message: str, rule: str | None = None, schedule: Any = None) -> None:
        super().__init__(message)
        self.rule = rule
        """None where the schedule's own diagnostics say what happened."""
        self.schedule = schedule
