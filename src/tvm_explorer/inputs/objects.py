"""Makes programs of TE tensors, functions, modules, schedules and TVMScript text."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import tvm
from tvm import s_tir, te, tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.inputs.classic.program import program_of
from tvm_explorer.inputs.classic.schedule import Schedule as ClassicSchedule
from tvm_explorer.inputs.classic.tensors import tensor_key
from tvm_explorer.inputs.intrinsics import known_intrinsics
from tvm_explorer.inputs.models import kernels_of, legalised
from tvm_explorer.inputs.recording import Past, Recording
from tvm_explorer.inputs.traces import intrinsics_in, trace_lines
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.program import Program


def subject_of(obj: Any) -> Any:
    """TVMScript text is parsed, and a Relax module's operators become kernels."""
    return legalised(_parse(obj) if isinstance(obj, str) else obj)


def programs_of(
    obj: Any, original: Any = None, recording: Recording | None = None
) -> list[Program]:
    """One program for each function in `obj`."""
    if isinstance(obj, ClassicSchedule):
        return [replace(program_of(obj), stage_lines=recording.stage_lines if recording else {})]
    past = None
    if isinstance(obj, s_tir.Schedule):
        past = recording.past_of(obj) if recording else Past(obj, None)
        original = past.original if original is None else original
    functions = _functions(obj)
    originals = {} if original is None else _functions(original)
    if len(functions) == len(originals) == 1:
        originals = dict(zip(functions, originals.values(), strict=True))
    intrinsics = known_intrinsics(intrinsics_in(past) if past else ())
    programs = []
    for name, func in functions.items():
        trace = trace_lines(past, name if len(functions) > 1 else None) if past else ()
        lines = {**_script_lines(func, recording), **recording.stage_lines} if recording else {}
        program = Program(name, _json(func), intrinsics=intrinsics, stage_lines=lines)
        if name in originals and past:
            function = _json(originals[name])
            program = replace(program, function=function, scheduled=program.function, trace=trace)
        elif name in originals:
            program = replace(program, reference=_json(originals[name]))
        else:
            program = replace(program, trace=tuple(line for line in trace if line.error))
        programs.append(program)
    return programs


def inputs_of(tensors: Iterable[te.Tensor]) -> list[te.Tensor]:
    """Every tensor that these read, directly or not."""
    found: dict[tuple[int, int], te.Tensor] = {}
    waiting = [source for tensor in tensors for source in tensor.op.input_tensors]
    for tensor in waiting:
        if found.setdefault(tensor_key(tensor), tensor) is tensor:
            waiting.extend(t for t in tensor.op.input_tensors if tensor_key(t) not in found)
    return list(found.values())


def is_placeholder(tensor: te.Tensor) -> bool:
    return isinstance(tensor.op, te.PlaceholderOp)


def _functions(obj: Any) -> dict[str, tirx.PrimFunc]:
    if isinstance(obj, str):
        obj = _parse(obj)
    if isinstance(obj, s_tir.Schedule):
        obj = obj.mod
    if isinstance(obj, tvm.IRModule):
        if not (found := kernels_of(obj)):
            raise ExplorerError("The module has no TIR function, and no operator that becomes one.")
        return found
    if isinstance(obj, tirx.PrimFunc):
        return {"main": obj}
    arguments = list(obj) if isinstance(obj, Sequence) else [obj]
    tensors = [argument for argument in arguments if isinstance(argument, te.Tensor)]
    if not tensors or not all(isinstance(a, te.Tensor | tvm.ir.Var) for a in arguments):
        raise ExplorerError(
            "Expected TE tensors, a PrimFunc, a Schedule, an IRModule or TVMScript text,"
            f" not {type(obj).__name__}."
        )
    if all(map(is_placeholder, tensors)):
        raise ExplorerError("These tensors are all placeholders, so there is nothing to compute.")
    listed = set(map(tensor_key, tensors))
    missing = [t for t in inputs_of(tensors) if is_placeholder(t) and tensor_key(t) not in listed]
    try:
        return {"main": te.create_prim_func([*missing, *arguments])}
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise ExplorerError(f"TVM cannot make a function of these tensors: {reason}") from None


def _parse(script: str) -> Any:
    try:
        lines = textwrap.dedent(script.removeprefix("\ufeff")).splitlines()
        # TVM's parser has T, I and R already, and refuses their imports.
        kept = (line for line in lines if not line.startswith(("import tvm", "from tvm")))
        return tvm.script.from_source("\n".join(kept).strip())
    except Exception as error:
        raise ExplorerError(f"This is not TVMScript that TVM can read: {error}") from None


def _json(func: tirx.PrimFunc) -> str:
    return str(tvm.ir.save_json(func))


def _script_lines(func: tirx.PrimFunc, recording: Recording) -> dict[str, int]:
    """TVMScript notes the source line of each statement."""
    return {
        str(block.name_hint): int(store.span.line)
        for block in ir.collect(func.body, s_tir.SBlock)
        for store in ir.collect(block.body, tirx.BufferStore)[:1]
        if store.span is not None
        and store.span.source_name is not None
        and store.span.source_name.name == recording.filename
    }
