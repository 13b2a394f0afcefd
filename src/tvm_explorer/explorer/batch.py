"""Checks many functions, on two workers where there are cores for both."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from tvm_explorer.diagnostics.diagnostic import Diagnostic
from tvm_explorer.explorer.backend import AHEAD, CHECKS, Worker
from tvm_explorer.explorer.document import Document
from tvm_explorer.schedule.program import Program

_WORTH_A_WORKER = 8
_POLL_S = 0.05
Checked = tuple[Document, list[Diagnostic]]


def check_all(programs: Sequence[Program], target: Any) -> list[Checked]:
    checked: dict[int, Checked] = {}
    waiting = iter(enumerate(programs))
    ended = threading.Event()

    def work(worker: Worker) -> None:
        for index, program in waiting:
            document = Document.open(program, target, worker)
            checked[index] = document, document.diagnose(worker=worker)
            if ended.is_set():
                return

    def assist() -> None:
        # It takes no function until it has imported TVM, so that nothing waits for that.
        AHEAD.lane.start()
        while not AHEAD.lane.warm:
            if ended.wait(_POLL_S):
                return
        work(replace(CHECKS, lane=AHEAD.lane))

    is_shared = len(programs) >= _WORTH_A_WORKER and (os.cpu_count() or 1) > 1
    with ThreadPoolExecutor(1) as pool:
        assisting = pool.submit(assist) if is_shared else None
        try:
            work(CHECKS)
        finally:
            ended.set()
    if assisting:
        assisting.result()
    return [checked[index] for index in range(len(programs))]
