"""Runs a job in another process, with limits, progress and cancel."""

from tvm_explorer.workers.child import ask_caller, report_progress, stop_if_cancelled
from tvm_explorer.workers.lane import Lane, WorkerDied

__all__ = ["Lane", "WorkerDied", "ask_caller", "report_progress", "stop_if_cancelled"]
