"""Carries a worker's orders to the GPU of the page that shows the widget, and the answers back."""

import contextlib
import itertools
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from tvm_explorer.errors import Cancelled

Message = tuple[dict[str, Any], bytes]
_POLL_S = 0.05
_ANSWER_S = 90.0
_KNOCK_AGAIN_S = 2.0
_NO_PAGE = "The browser's GPU runs only from the widget; elsewhere use the target webgpu."


class PageGpu:
    def __init__(self) -> None:
        self.send: Callable[[dict[str, Any], list[bytes]], None] | None = None
        self._answers: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._page: str | None = None

    def receive(self, answer: dict[str, Any], buffers: Sequence[memoryview]) -> None:
        self._answers.put((answer, b"".join(buffers)))

    def ask(self, order: Message, cancel: threading.Event) -> Message:
        """Never call this on the kernel's main thread, which has to deliver the answer."""
        if self.send is None:
            return {"error": _NO_PAGE}, b""
        fields, data = order
        opening = fields["order"] == "open"
        # Every tab of the notebook hears an order. The first to answer "open" gets the rest.
        number, page = next(self._numbers), None if opening else self._page
        deadline, send_at = time.monotonic() + _ANSWER_S, 0.0
        while (now := time.monotonic()) < deadline:
            if cancel.is_set():
                raise Cancelled
            if now >= send_at:
                self.send({"gpu": number, "page": page, **fields}, [data] if data else [])
                send_at = now + _KNOCK_AGAIN_S if opening else deadline  # It may still be loading.
            with contextlib.suppress(queue.Empty):
                answer, returned = self._answers.get(timeout=_POLL_S)
                if answer.get("gpu") == number:
                    self._page = answer.get("page")
                    return answer, returned
        return {"error": f"The page gave no answer in {_ANSWER_S:g} s; is it still open?"}, b""
