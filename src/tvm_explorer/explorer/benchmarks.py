"""An explorer's benchmark runs and their results."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tvm_explorer.errors import Cancelled, ExplorerError
from tvm_explorer.explorer.document import Document
from tvm_explorer.explorer.ids import key_of


@dataclass(frozen=True)
class Result:
    key: str
    label: str
    target: str
    device: str | None
    """What really ran it. None if nothing did."""
    correct: bool = False
    median_s: float | None = None
    spread_s: float | None = None
    note: str | None = None


class Benchmarks:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._running = threading.Lock()
        self._cancel = threading.Event()
        self.results: tuple[Result, ...] = ()
        self.progress: str | None = None

    def run(self, document: Document, label: str, sizes: Mapping[str, int]) -> Result:
        self._begin()
        try:
            return self._add(self._measure(document, label, sizes))
        finally:
            self._end()

    def start(self, document: Document, label: str, sizes: Mapping[str, int]) -> None:
        """In the background, where a failure becomes a result with a note."""

        def work() -> None:
            try:
                self._add(self._measure(document, label, sizes))
            except Cancelled:
                pass
            except Exception as error:
                key = key_of(document.steps, document.target)
                self._add(Result(key, label, document.target, None, note=str(error)))
            finally:
                self._end()

        self._begin()
        threading.Thread(target=work, daemon=True).start()

    def cancel(self) -> None:
        self._cancel.set()

    def _measure(self, document: Document, label: str, sizes: Mapping[str, int]) -> Result:
        m = document.benchmark(sizes, self._report, self._cancel)
        named = (key_of(document.steps, document.target), label, document.target)
        return Result(*named, m.device or None, m.correct, m.median_s, m.spread_s, m.note)

    def _add(self, result: Result) -> Result:
        self.results = (*self.results, result)
        return result

    def _begin(self) -> None:
        if not self._running.acquire(blocking=False):
            raise ExplorerError("A benchmark is already running.")
        self._cancel = threading.Event()
        self._report("Starting")

    def _end(self) -> None:
        self.progress = None
        self._running.release()
        self._on_change()

    def _report(self, progress: str) -> None:
        self.progress = progress
        self._on_change()
