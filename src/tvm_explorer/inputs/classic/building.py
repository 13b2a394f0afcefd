"""`tvm.lower` and `tvm.build` for classic schedules. They run in the script's own process."""

import contextlib
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import tvm
from tvm import s_tir, tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.inputs.classic import retired
from tvm_explorer.inputs.classic.program import is_parameter, program_of
from tvm_explorer.inputs.classic.schedule import Schedule
from tvm_explorer.inputs.devices import no_device
from tvm_explorer.inputs.script import NO_EQUIVALENT, STOPPED, Stop, note_here, running
from tvm_explorer.schedule.classic.steps import steps_of
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.replay import Replayer
from tvm_explorer.targets import parse_target, target_text

_modern_build = tvm.build
# Enough to show loops, threads and buffer sizes. Unrolling could exhaust this process's memory.
_PASSES = (
    s_tir.transform.LowerCrossThreadReduction,
    s_tir.transform.LowerInitBlock,
    s_tir.transform.PlanAndUpdateBufferAllocationLocation,
    s_tir.transform.ConvertBlocksToOpaque,
    s_tir.transform.CompactBufferAllocation,
    s_tir.transform.LowerOpaqueBlock,
    tirx.transform.StmtSimplify,
)


def lower(
    inp: Any, args: Any = None, name: str = "main", binds: Any = None, simple_mode: bool = False
) -> Any:
    if isinstance(inp, Schedule):
        module = _module(_scheduled(inp, args, binds), name)
    else:
        module = inp if isinstance(inp, tvm.IRModule) else _module(inp, name)
    with contextlib.suppress(Exception):  # The diagnostics will say why it does not lower.
        module = tvm.transform.Sequential([make() for make in _PASSES])(module)
    if isinstance(inp, Schedule):
        inp.lowered.append(module)
    return module


def build(*args: Any, **keywords: Any) -> Any:
    __tracebackhide__ = True
    first = args[0] if args else keywords.get("inputs")
    if isinstance(first, Schedule) or behind(first, running().schedules):
        return _classic_build(*args, **keywords)
    return _modern_build(*args, **keywords)


def behind(value: Any, schedules: Sequence[Schedule]) -> Schedule | None:
    """The schedule that `tvm.lower` made this of."""
    return next((s for s in schedules if any(value is module for module in s.lowered)), None)


def _classic_build(
    inputs: Any,
    args: Any = None,
    target: Any = None,
    target_host: Any = None,
    runtime: Any = None,
    name: str = "default_function",
    binds: Any = None,
) -> "Built":
    schedule = behind(inputs, running().schedules) or inputs
    wanted = target_text(target or tvm.target.Target.current() or "llvm")
    with contextlib.suppress(ExplorerError):
        wanted = schedule.target = parse_target(wanted).name
    nest = Nest(_scheduled(schedule, args, binds))
    try:
        parsed = parse_target(wanted)
        if parsed.is_gpu and any(s.kernel_loop is None for s in nest.stages if not s.stages_below):
            raise ValueError("a stage is bound to no block or thread")
        host = parse_target(target_text(target_host)).tvm if target_host else parsed.tvm.host
        for_target = parsed.tvm.with_host(host) if host else parsed.tvm
        module = tirx.build(_module(nest.func, name), target=for_target)
    except Exception as error:
        reason = textwrap.shorten(str(error), 100, placeholder=" …").rstrip(".")
        message = f"The script stops here, because its build for {wanted} fails: {reason}."
        raise Stop(message, STOPPED, schedule) from None
    passed = [is_parameter(schedule, argument) for argument in schedule.arguments or ()]
    return Built(module, name, parsed.kind, passed)


def _scheduled(schedule: Schedule, args: Any, binds: Any) -> Any:
    if args is not None:
        schedule.arguments = list(args)
    if binds:
        schedule.notes.append(note_here(NO_EQUIVALENT, retired.LEFT_OUT["binds"]))
    schedule.is_complete = True
    program = program_of(schedule)
    assert program.declared is not None
    replayer = Replayer(program)
    replay = replayer.replay(steps_of(replayer, program.declared))
    for refusal in replay.refusals.values():
        raise Stop(str(refusal), schedule=schedule)
    return replay.state.func


def _module(func: Any, name: str) -> Any:
    return tvm.IRModule({name: func.with_attr("global_symbol", name)})


class Built:
    """A runtime module under its classic names."""

    def __init__(self, module: Any, name: str, kind: str, passed: list[bool]) -> None:
        self._module, self.entry_name, self._kind, self._passed = module, name, kind, passed

    def __call__(self, *args: Any) -> Any:
        __tracebackhide__ = True
        return self[self.entry_name](*args)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self._callable(lambda: self._module[name])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, {"save": "write_to_file", "type_key": "kind"}.get(name, name))

    @property
    def imported_modules(self) -> list["Built"]:
        return [Built(module, "", self._kind, []) for module in self._module.imports]

    def get_source(self, fmt: str = "") -> str:
        return str(self._module.inspect_source(fmt))

    def time_evaluator(self, *args: Any, **keywords: Any) -> Callable[..., Any]:
        return self._callable(lambda: self._module.time_evaluator(*args, **keywords))

    def _callable(self, make: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
        if self._kind != "llvm" and not tvm.device(self._kind).exist:
            raise no_device(self._kind)
        function = make()
        dropped = {index for index, passed in enumerate(self._passed) if not passed}
        return lambda *args: function(*(a for i, a in enumerate(args) if i not in dropped))
