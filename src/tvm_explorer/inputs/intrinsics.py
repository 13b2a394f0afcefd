"""The tensor intrinsics of the user's process, which have to travel to the workers."""

import functools
import sys
from collections.abc import Iterable
from typing import Any

import tvm
from tvm import s_tir

_noted: dict[str, None] = {}


@functools.cache
def note_registrations() -> None:
    """TVM cannot list its intrinsics, so from now on note each name as it is registered."""
    register = s_tir.TensorIntrin.register

    @functools.wraps(register)
    def noting(name: str, *args: Any, **keywords: Any) -> Any:
        _noted[name] = None
        return register(name, *args, **keywords)

    s_tir.TensorIntrin.register = staticmethod(noting)


def known_intrinsics(also: Iterable[str] = ()) -> dict[str, str]:
    """Each one's description and implementation as JSON, by name."""
    shipped = [
        value
        for name, module in list(sys.modules.items())
        if name.startswith("tvm.s_tir.tensor_intrin.")
        for key, value in vars(module).items()
        if "INTRIN" in key and isinstance(value, str)
    ]
    found = {name: s_tir.TensorIntrin.get(name, True) for name in (*_noted, *shipped, *also)}
    return {name: _as_json(intrinsic) for name, intrinsic in found.items() if intrinsic is not None}


@functools.lru_cache(maxsize=1024)
def _as_json(intrinsic: s_tir.TensorIntrin) -> str:
    return str(tvm.ir.save_json(tvm.runtime.convert([intrinsic.desc, intrinsic.impl])))
