"""Auto-schedule: dlight's schedule where the checker accepts it, and a plainer one where not."""

from collections.abc import Iterator
from typing import Any

import tvm
from tvm import s_tir

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.mending import mend_all
from tvm_explorer.diagnostics.verdict import is_decided, verdict
from tvm_explorer.errors import ExplorerError
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.steps import Steps
from tvm_explorer.targets import Target
from tvm_explorer.tuning.adopting import adopt, unscheduled
from tvm_explorer.tuning.plain import plain_steps, serial_steps
from tvm_explorer.workers import stop_if_cancelled

_MOST_INLINED_LOADS = 500


def auto_steps(case: Case, with_dlight: bool = True) -> Steps:
    """A whole schedule without errors, in place of the case's own. Edits of the function stay.

    One that the checker proves comes before one that it cannot decide. Raises `ExplorerError` if
    no schedule can be right, as when the target lacks the function's dtype.
    """
    start = unscheduled(case)
    undecided: list[Case] = []
    for steps in _candidates(start, with_dlight):
        stop_if_cancelled()
        candidate = start.with_steps(steps)
        if first_error(candidate) is None:
            if is_decided(candidate):
                return steps
            undecided.append(candidate)
    if undecided:
        return undecided[0].steps
    return _last_resort(start, with_dlight)


def dlight_schedules(case: Case) -> Iterator[s_tir.Schedule]:
    """What each of dlight's rules makes of the function, unchecked. The first is its default."""
    from tvm.s_tir import dlight

    gpu, cpu = dlight.gpu, dlight.cpu
    rules: tuple[Any, ...] = (cpu.GEMV, cpu.Reduction)
    if case.target.is_gpu:
        rules = (gpu.Matmul, gpu.GEMV, gpu.Reduction, gpu.GeneralReduction, gpu.Fallback)
    target = _without_tensor_cores(case.target)
    for rule in rules if _inlined_loads(case.nest) <= _MOST_INLINED_LOADS else ():
        try:
            with target:
                made = rule().apply(case.nest.func, target, False)
        except Exception:  # The rules assert what they expect of a function.
            continue
        yield from made if isinstance(made, list) else filter(None, [made])


def first_error(case: Case) -> str | None:
    return next((report.problem.message for report in verdict(case) if report.is_error), None)


def _without_tensor_cores(target: Target) -> Any:
    """The checker cannot follow values through them, and their intrinsics take long to import."""
    if target.kind == "cuda":
        return tvm.target.Target({**target.tvm.export(), "arch": "sm_61"})
    if target.kind == "metal":
        threads = target.limits.threads_per_block
        return tvm.target.Target({"kind": "opencl", "max_num_threads": min(threads, 256)})
    return target.tvm


def _candidates(start: Case, with_dlight: bool) -> Iterator[Steps]:
    for sch in dlight_schedules(start) if with_dlight else ():
        if steps := adopt(start, sch):
            yield steps
    yield plain_steps(start.draft())


def _last_resort(start: Case, with_dlight: bool) -> Steps:
    """Fixes may have to edit the function itself, to rename a keyword or widen the indices."""
    for make in (plain_steps, serial_steps):
        mended = start.with_steps(mend_all(start.with_steps(make(start.draft()))))
        if (error := first_error(mended)) is None:
            edited = unscheduled(mended)
            return auto_steps(edited, with_dlight) if edited.steps != start.steps else mended.steps
    raise ExplorerError(f"No automatic schedule is right for {start.target}. {error}")


def _inlined_loads(nest: Nest) -> int:
    """dlight inlines all that it can, and a chain of stencils then grows exponentially."""
    loads: dict[int, int] = {}
    most = 0
    for stage in nest.stages:
        reads = ir.collect(stage.block.body, tvm.ir.TensorLoad)
        count = sum(loads.get(ir.identity(load.source), 1) for load in reads)
        most = max(most, count)
        if not stage.reduces:
            loads.update(dict.fromkeys(stage.write_keys, count))
    return most
