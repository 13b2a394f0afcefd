"""Writes a schedule's trace as lines of Python, which a worker can take again."""

import ast
from typing import Any

from tvm import s_tir, tirx

from tvm_explorer.inputs.recording import Past, RefusedCall
from tvm_explorer.schedule.program import TraceLine


def trace_lines(past: Past, function: str | None = None) -> tuple[TraceLine, ...]:
    """Given a `function`, only the instructions that work on it."""
    lines = []
    owners: dict[Any, str] = {}
    names: dict[Any, str] = {}
    trace = past.sch.trace
    printed = zip(trace.insts, trace.as_python(), strict=True) if trace is not None else ()
    for index, (instruction, code) in enumerate(printed):
        code = str(code)
        for value in (*instruction.inputs, *instruction.attrs):
            if isinstance(value, str):
                # TVM puts quotes around a string without escaping it.
                code = code.replace(f'"{value}"', repr(str(value)))
        if instruction.kind.name == "Annotate" and isinstance(instruction.inputs[-1], bool):
            code = f"{code.rpartition('ann_val=')[0]}ann_val={instruction.inputs[-1]})"
        is_lookup = instruction.kind.name == "GetSBlock"
        owner = str(instruction.attrs[1]) if is_lookup else _owner(instruction.inputs, owners)
        owners.update(dict.fromkeys(instruction.outputs, owner or ""))
        if function and owner and owner != function:
            continue
        if instruction.outputs:
            targets = ast.parse(code.partition(" = ")[0].strip(), mode="eval")
            variables = [node.id for node in ast.walk(targets) if isinstance(node, ast.Name)]
            names.update(zip(instruction.outputs, variables, strict=True))
        lines.append(TraceLine(code, past.lines.get(index)))
    if call := past.refused:
        working_on = past.sch.func_working_on
        owner = _owner([*call.args, *call.keywords.values()], owners)
        owner = owner or (working_on and str(working_on.name_hint))
        if not (function and owner and owner != function):
            lines.append(_refused_line(call, names))
    return tuple(lines)


def _owner(values: Any, owners: dict[Any, str]) -> str | None:
    """The function that the first loop or stage among these belongs to."""
    handles = (v for v in values if isinstance(v, s_tir.schedule.LoopRV | s_tir.schedule.SBlockRV))
    return next((owners.get(handle) for handle in handles), None)


def _refused_line(call: RefusedCall, names: dict[Any, str]) -> TraceLine:
    def spell(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(spell, value))}]"
        if value is None or isinstance(value, str | int | float):
            return repr(value)
        if tirx.is_buffer_var(value):
            return repr(str(value.name))
        return next((name for handle, name in names.items() if handle.same_as(value)), "...")

    arguments = [*map(spell, call.args), *(f"{k}={spell(v)}" for k, v in call.keywords.items())]
    return TraceLine(f"sch.{call.method}({', '.join(arguments)})", call.line, str(call.error))


def intrinsics_in(past: Past) -> list[str]:
    """Every string that might name one."""
    trace = past.sch.trace
    values = [] if trace is None else [a for step in trace.insts for a in step.attrs]
    if past.refused:
        values += [*past.refused.args, *past.refused.keywords.values()]
    return [str(value) for value in values if isinstance(value, str)]
