"""One worker process and its pipes."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from typing import Any

import psutil

_START = (
    f"import sys; sys.path[:] = sys.argv[1].split({os.pathsep!r});"
    "from tvm_explorer.workers.child import serve; serve(sys.argv[2:])"
)


class WorkerProcess:
    """Replies arrive in `replies` as (kind, value). The last one is of kind "ended"."""

    def __init__(self, preload: tuple[str, ...]) -> None:
        self.replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self.ready = threading.Event()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (lives as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, os.pathsep.join(filter(None, sys.path)), *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        threading.Thread(target=self._read_replies, daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def memory_bytes(self) -> int:
        try:
            return int(psutil.Process(self.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def lower_priority(self) -> None:
        with contextlib.suppress(psutil.Error):
            psutil.Process(self.pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))

    def submit(self, job: str, arguments: tuple[Any, ...]) -> None:
        self._send((job, pickle.dumps(arguments)))

    def ask_to_stop(self) -> None:
        self._send(None)

    def _send(self, request: tuple[str, bytes] | None) -> None:
        assert self._process.stdin is not None
        # If the worker has died, its "ended" reply says so.
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(pickle.dumps(request))
            self._process.stdin.flush()

    def kill(self) -> None:
        self._process.kill()

    def _read_replies(self) -> None:
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            pickle.load(process.stdout)
            self.ready.set()
            while True:
                self.replies.put(pickle.load(process.stdout))
        status = process.wait()
        cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        self.replies.put(("ended", (cause, self._log.read().decode(errors="replace"))))
        for stream in (self._log, process.stdout, process.stdin):
            with contextlib.suppress(OSError):
                stream.close()
