"""Turns a schedule that TVM's own tools made into ordinary steps."""

import ast
from dataclasses import replace

import tvm
from tvm import s_tir

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.inputs.recording import Past
from tvm_explorer.inputs.traces import trace_lines
from tvm_explorer.schedule.edits import EDITS
from tvm_explorer.schedule.importing import import_trace
from tvm_explorer.schedule.program import TraceLine
from tvm_explorer.schedule.steps import Steps


def unscheduled(case: Case) -> Case:
    """With only the steps that edit the function, such as a rename."""
    refused = case.replay.refusals
    edits = (s for i, s in enumerate(case.steps) if s.primitive in EDITS and i not in refused)
    return case.with_steps(tuple(edits))


def adopt(start: Case, sch: s_tir.Schedule) -> Steps | None:
    """The steps of `start`, then those of a schedule of its function. None if one is refused."""
    lines = tuple(line for line in trace_lines(Past(sch, None)) if not _is_search_note(line))
    # dlight begins by rewriting each stage's loops as they are, which only loses their names.
    needed = tuple(line for line in lines if not _is_identity_layout(line))
    attempts: list[tuple[tuple[TraceLine, ...], str | None]] = [(lines, None)]
    if needed != lines:
        reached = start.nest.func.with_body(sch.mod["main"].body)
        attempts.insert(0, (needed, tvm.ir.save_json(reached)))
    for trace, scheduled in attempts:
        program = replace(start.replayer.program, trace=trace, scheduled=scheduled)
        if (steps := import_trace(start.replayer, program, start.steps)) is not None:
            return (*start.steps, *steps)
    return None


def _is_search_note(line: TraceLine) -> bool:
    """MetaSchedule's notes to its own later passes, whose steps follow in the trace."""
    annotates = line.code.startswith(("sch.annotate(", "sch.unannotate("))
    return annotates and "meta_schedule." in line.code


def _is_identity_layout(line: TraceLine) -> bool:
    if not line.code.startswith("sch.transform_block_layout("):
        return False
    return any(
        isinstance(node, ast.Lambda)
        and isinstance(node.body, ast.Tuple)
        and [argument.arg for argument in node.args.args] == list(map(ast.unparse, node.body.elts))
        for node in ast.walk(ast.parse(line.code))
    )
