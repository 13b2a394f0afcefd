"""Runs a job in another process, with limits, progress and cancel."""

from tvm_explorer.workers.child import report_progress
from tvm_explorer.workers.lane import Cancelled, Lane, WorkerDied

__all__ = ["Cancelled", "Lane", "WorkerDied", "report_progress"]
