"""What workers do for a table of kernels."""

from collections.abc import Mapping, Sequence
from typing import Any

import tvm
from tvm import tirx

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.diagnostic import Diagnostic
from tvm_explorer.diagnostics.rules import unbound_loop
from tvm_explorer.diagnostics.verdict import verdict
from tvm_explorer.runners.roofline import operations
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.export import SCHEDULED, export_model
from tvm_explorer.schedule.program import Program
from tvm_explorer.schedule.replay import Replayer
from tvm_explorer.schedule.steps import Steps
from tvm_explorer.targets import parse_target


def describe(case: Case, sizes: Mapping[str, int]) -> tuple[str, float | None]:
    """The shapes of its inputs and outputs, and its count of operations."""
    nest = case.replay.start.nest
    written = {key for stage in nest.stages for key in stage.write_keys}
    sides: tuple[list[str], list[str]] = [], []
    for buffer in filter(tirx.is_buffer_var, nest.func.params):
        shape = "×".join(map(ir.text, buffer.shape)) or "scalar"
        sides[ir.identity(buffer) in written].append(shape)
    return " → ".join(map(", ".join, sides)).strip(), operations(nest.func, sizes)


def problems(case: Case) -> list[Diagnostic]:
    """Without fixes, which take far longer to find than the verdict."""
    return [report.diagnostic(case) for report in verdict(case)]


def is_unscheduled(case: Case) -> bool:
    if case.target.is_gpu:
        return not case.launch_loops or any(r.rule is unbound_loop.RULE for r in verdict(case))
    return not case.replay.moves and all(loop.kind == "serial" for loop in case.nest.loops)


def scheduled(case: Case) -> str:
    func = case.nest.func
    return str(tvm.ir.save_json(func.with_attr(SCHEDULED) if case.replay.moves else func))


def export(module: Any, kernels: Sequence[tuple[Program, Steps]], target: str) -> str:
    """`module` may be TVM's JSON."""
    replays = []
    for program, steps in kernels:
        replayer = Replayer(program)
        replayer.register_intrinsics()
        replays.append((program, replayer.replay(steps)))
    module = tvm.ir.load_json(module) if isinstance(module, str) else module
    return export_model(module, replays, parse_target(target))
