"""The exceptions whose message is one sentence meant for the user."""


class ExplorerError(Exception):
    """Something that was asked for could not be done, and nothing changed."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our own frames.
        return [f"{type(self).__name__}: {self}"]


class Cancelled(ExplorerError):
    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


class StepRefused(ExplorerError):
    """A step does not apply to the schedule."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason)
        self.detail = detail
