"""Writes a schedule's trace as lines of Python, which a worker can take again."""

import ast
from typing import Any

from tvm import tirx

from tvm_explorer.inputs.recording import Past, RefusedCall
from tvm_explorer.schedule.program import TraceLine


def trace_lines(past: Past) -> tuple[TraceLine, ...]:
    lines = []
    names: dict[Any, str] = {}
    trace = past.sch.trace
    printed = zip(trace.insts, trace.as_python(), strict=True) if trace is not None else ()
    for index, (instruction, code) in enumerate(printed):
        code = str(code)
        for value in (*instruction.inputs, *instruction.attrs):
            if isinstance(value, str):
                # TVM puts quotes around a string without escaping it.
                code = code.replace(f'"{value}"', repr(str(value)))
        if instruction.outputs:
            targets = ast.parse(code.partition(" = ")[0].strip(), mode="eval")
            variables = [node.id for node in ast.walk(targets) if isinstance(node, ast.Name)]
            names.update(zip(instruction.outputs, variables, strict=True))
        lines.append(TraceLine(code, past.lines.get(index)))
    if past.refused:
        lines.append(_refused_line(past.refused, names))
    return tuple(lines)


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
