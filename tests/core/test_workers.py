import subprocess
import sys
import threading

import psutil
import pytest

from tvm_explorer.errors import Cancelled, ExplorerError
from tvm_explorer.workers import Lane, WorkerDied


@pytest.fixture
def lane():
    lane = Lane()
    yield lane
    lane.stop()


@pytest.mark.parametrize(
    ("code", "limits", "words"),
    [
        ("import os; os.abort()", {"seconds": 60}, "crashed"),
        ("while True: pass", {"seconds": 0.3}, "did not finish within 0.3 s"),
        (
            "import time; block = b'x' * (400 << 20); time.sleep(60)",
            {"seconds": 60, "memory_bytes": 2**28},
            "more than 0.25 GiB",
        ),
    ],
)
def test_a_dead_worker_costs_one_job(lane, code, limits, words):
    with pytest.raises(WorkerDied, match=words):
        lane.run("builtins:exec", code, {}, **limits)
    assert lane.run("operator:add", 1, 2, seconds=60) == 3


def test_what_a_job_prints_or_reads_does_not_reach_the_pipes(lane):
    code = "[__import__('os').write(1, b'noise'), __import__('sys').stdin.read()]"
    assert lane.run("builtins:eval", code, {}, seconds=60) == [5, ""]


def test_errors_for_the_user_keep_their_type_and_the_worker(lane):
    lane.run("os:getpid", seconds=60)
    pid = lane.pid
    code = "from tvm_explorer.errors import StepRefused; raise StepRefused('No.', 'why')"
    with pytest.raises(ExplorerError, match=r"No\.") as raised:
        lane.run("builtins:exec", code, {}, seconds=60)
    assert (raised.value.detail, lane.pid) == ("why", pid)


@pytest.mark.parametrize(("loop", "survives"), [("stop_if_cancelled()", True), ("pass", False)])
def test_cancel_kills_only_a_job_that_does_not_stop(lane, loop, survives):
    pid = lane.run("os:getpid", seconds=60)
    cancel = threading.Event()
    code = f"from tvm_explorer.workers import *\nreport_progress(1)\nwhile True: {loop}"
    options = {"on_progress": lambda _: cancel.set(), "cancel": cancel}
    with pytest.raises(Cancelled):
        lane.run("builtins:exec", code, {}, seconds=60, grace_s=30 if survives else 0.1, **options)
    assert (lane.run("os:getpid", seconds=60) == pid) == survives


def test_a_busy_worker_ends_with_its_killed_parent():
    job = "from tvm_explorer.workers import *\nreport_progress(1)\nwhile True: pass"
    code = (
        "from tvm_explorer.workers import Lane; lane = Lane();"
        f"lane.run('builtins:exec', {job!r}, {{}}, seconds=60,"
        " on_progress=lambda _: print(lane.pid, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([worker], timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
