"""Views of schedules, kept so that a click on a choice that was prepared costs nothing."""

import contextlib
import threading
from collections.abc import Iterable
from typing import Any

from cachetools import LRUCache

from tvm_explorer.errors import ExplorerError, StepRefused
from tvm_explorer.explorer.backend import AHEAD, STEPS, Worker
from tvm_explorer.explorer.document import Document
from tvm_explorer.explorer.ids import key_of
from tvm_explorer.workers import WorkerDied

View = dict[str, Any]
_REMEMBERED_LINES = 50_000


def _lines(view: View) -> int:
    return min(len(view["code"]["lines"]) + 100, _REMEMBERED_LINES)


class Views:
    def __init__(self) -> None:
        self._ready: LRUCache[str, View] = LRUCache(_REMEMBERED_LINES, _lines)
        self._lock = threading.Lock()
        self._preparing = threading.Event()

    def ready(self, document: Document) -> View | None:
        key = key_of(document.steps, document.target)
        with self._lock:
            return self._ready.get(key)

    def get(self, document: Document, since: int, worker: Worker = STEPS) -> View:
        """Raises `StepRefused` if TVM cannot be got through lowering it."""
        if (view := self.ready(document)) is None:
            try:
                view = document.ask(worker, "view", since)
            except WorkerDied as death:
                raise StepRefused(f"TVM {death}.", death.log) from None
            with self._lock:
                self._ready[key_of(document.steps, document.target)] = view
        return view

    def get_anyway(self, document: Document) -> View:
        """For a schedule that the user brought or has been at, which must show whatever it is."""
        since = max(len(document.steps) - 1, 0)
        try:
            return self.get(document, since)
        except StepRefused as refusal:
            view: View = document.ask(STEPS, "view", since, str(refusal))
            return view

    def prepare(self, documents: Iterable[Document], since: int) -> None:
        """Work through these in the background, until something else is asked for."""
        self.stop_preparing()
        stop = self._preparing = threading.Event()

        def work() -> None:
            for document in documents:
                if stop.is_set() or not AHEAD.lane.warm:
                    return
                with contextlib.suppress(ExplorerError):
                    self.get(document, since, AHEAD)

        threading.Thread(target=work, daemon=True).start()

    def stop_preparing(self) -> None:
        self._preparing.set()


def compared(before: View, after: View) -> dict[str, Any]:
    figures = [
        {"label": label, "before": before["figures"][label], "after": text}
        for label, text in after["figures"].items()
        if text != before["figures"][label]
    ]
    return {"view": after, "figures": figures}
