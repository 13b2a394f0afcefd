"""Watches the user's code run, for what TVM forgets: original functions and source lines."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from unittest import mock

from tvm import s_tir, te

from tvm_explorer.inputs.intrinsics import note_registrations

_NOT_STEPS = ("copy", "get", "get_sref", "show", "seed", "fork_seed", "remove_rv", "work_on")


@dataclass(frozen=True)
class RefusedCall:
    method: str
    args: tuple[Any, ...]
    keywords: dict[str, Any]
    line: int | None
    error: Exception


@dataclass
class Past:
    """What is known about one schedule."""

    sch: s_tir.Schedule
    original: Any | None
    lines: dict[int, int | None] = field(default_factory=dict)
    """The source line of each instruction of its trace."""
    refused: RefusedCall | None = None


class Recording:
    def __init__(self, filename: str) -> None:
        self.filename = filename
        self.pasts: dict[s_tir.Schedule, Past] = {}
        self.stage_lines: dict[str, int] = {}
        self.stopped: Past | None = None
        """The schedule whose refused step ended the code."""
        self._last_refusal: tuple[Past, RefusedCall] | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """A step that TVM refuses ends the block quietly. Other exceptions pass."""
        __tracebackhide__ = True
        note_registrations()
        steps = {
            name: self._step(method)
            for name, method in vars(s_tir.Schedule).items()
            if inspect.isfunction(method) and not name.startswith("_") and name not in _NOT_STEPS
        }
        patches: dict[str, Any] = {**steps, "__init__": self._init(), "copy": self._copy()}
        register = s_tir.TensorIntrin.register

        def register_again(name: str, desc: Any, impl: Any, override: bool = False) -> Any:
            # This process outlives the code, which may have run in it before.
            return register(name, desc, impl, override=True)

        with (
            mock.patch.multiple(s_tir.Schedule, **patches),
            mock.patch.object(te, "compute", self._compute()),
            mock.patch.object(s_tir.TensorIntrin, "register", staticmethod(register_again)),
        ):
            try:
                yield
            except Exception as error:
                if self._last_refusal is None or self._last_refusal[1].error is not error:
                    raise
                past, past.refused = self._last_refusal
                self.stopped = past

    def _line(self) -> int | None:
        frames = traceback.walk_stack(sys._getframe())
        return next((n for frame, n in frames if frame.f_code.co_filename == self.filename), None)

    def _past(self, sch: s_tir.Schedule) -> Past:
        return self.pasts.setdefault(sch, Past(sch, None))

    def _init(self) -> Callable[..., None]:
        init = s_tir.Schedule.__init__

        @functools.wraps(init)
        def recorded(sch: s_tir.Schedule, *args: Any, **keywords: Any) -> None:
            __tracebackhide__ = True
            init(sch, *args, **keywords)
            self.pasts[sch] = Past(sch, sch.mod)

        return recorded

    def _copy(self) -> Callable[..., s_tir.Schedule]:
        copy = s_tir.Schedule.copy

        @functools.wraps(copy)
        def recorded(sch: s_tir.Schedule) -> s_tir.Schedule:
            twin, past = copy(sch), self._past(sch)
            self.pasts[twin] = replace(past, sch=twin, lines=dict(past.lines))
            return twin

        return recorded

    def _step(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def recorded(sch: s_tir.Schedule, *args: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            past, line, before = self._past(sch), self._line(), _length(sch)
            try:
                returned = method(sch, *args, **keywords)
            except TypeError:
                raise
            except Exception as error:
                self._last_refusal = past, RefusedCall(method.__name__, args, keywords, line, error)
                raise
            past.lines.update(dict.fromkeys(range(before, _length(sch)), line))
            return returned

        return recorded

    def _compute(self) -> Callable[..., Any]:
        compute = te.compute

        @functools.wraps(compute)
        def recorded(*args: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            made = compute(*args, **keywords)
            if line := self._line():
                tensor = made if isinstance(made, te.Tensor) else made[0]
                self.stage_lines[str(tensor.op.name)] = line
            return made

        return recorded


def _length(sch: s_tir.Schedule) -> int:
    trace = sch.trace
    return 0 if trace is None else len(trace.insts)
