"""The names of older TVM versions, by where they were, and what stands in for each."""

import contextlib
import functools
import importlib
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tvm
from tvm import s_tir, te, tirx

from tvm_explorer import words
from tvm_explorer.inputs.classic import building, retired
from tvm_explorer.inputs.classic.schedule import Schedule, auto_inline
from tvm_explorer.inputs.classic.stage import Stage
from tvm_explorer.inputs.devices import no_device
from tvm_explorer.inputs.script import NO_EQUIVALENT, note_here, running
from tvm_explorer.targets import parse_target, target_text
from tvm_explorer.targets.spelling import read_options

_modern_device, _modern_target = tvm.device, tvm.target.Target.__init__
_modern_context = tvm.transform.PassContext.__init__
_DEVICES = {
    "llvm": "cpu",
    "c": "cpu",
    "stackvm": "cpu",
    "gpu": "cuda",
    "nvptx": "cuda",
    "cl": "opencl",
}

MOVED = {
    "topi": "tvm.topi",
    "tvm.topi.util": "tvm.topi.utils",
    "tvm.arith": "tvm.sym",
    "tvm.expr": "tvm.tirx",
    "tvm.intrin": "tvm.tirx",
    "tvm.tir.expr": "tvm.tirx.expr",
    "tvm.tir.op": "tvm.tirx.op",
    "tvm.tir.transform": "tvm.tirx.transform",
    "tvm.contrib.util": "tvm.support.utils",
    **{
        f"tvm.contrib.{name}": f"tvm.support.{name}"
        for name in ("cc", "clang", "ndk", "nvcc", "rocm", "tar", "utils", "xcode")
    },
}


def _module(name: str, *behind: Any, **members: Any) -> types.ModuleType:
    """A module with these members, and with those of the modules behind it."""

    def member(attribute: str) -> Any:
        if (found := stand_in(f"{name}.{attribute}")) is not None:
            return found
        for source in behind:
            if not attribute.startswith("__") and hasattr(source, attribute):
                return getattr(source, attribute)
        raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

    module = types.ModuleType(name)
    vars(module).update(members, __getattr__=member, __path__=[])
    return module


def device(kind: Any, index: int | None = None) -> Any:
    """It used to take a target too."""
    if isinstance(kind, str | tvm.target.Target):
        kind = read_options(target_text(kind))["kind"]
        kind = parse_target(kind).kind if "/" in kind else _DEVICES.get(kind, kind)
    return _modern_device(kind, index)


def _present(wanted: Any) -> Any:
    """Arrays that come before any schedule wait on the CPU, so that the script gets to it."""
    if wanted is None or wanted.exist:
        return wanted
    if running().schedules:
        raise no_device(str(wanted.type))
    return tvm.cpu()


def _array(arr: Any, device: Any = None, ctx: Any = None) -> Any:
    values = arr.numpy() if isinstance(arr, tvm.runtime.Tensor) else arr
    return tvm.runtime.tensor(values, _present(device or ctx))


def _empty(shape: Any, dtype: Any = "float32", device: Any = None, ctx: Any = None) -> Any:
    return tvm.runtime.empty([int(n) for n in shape], str(dtype), _present(device or ctx))


def _target_init(self: Any, target: Any, host: Any = None) -> None:
    def modern(given: Any) -> Any:
        has_flags = isinstance(given, str) and " -" in given and not given.lstrip().startswith("{")
        return parse_target(given).literal if has_flags else given

    _modern_target(self, modern(target), modern(host))


def _target_maker(base: str) -> Callable[..., Any]:
    def make(model: str = "unknown", arch: str | None = None, options: Any = None) -> Any:
        flags = [options] if isinstance(options, str) else list(options or ())
        return parse_target(" ".join([base, *flags, *([f"-arch={arch}"] if arch else [])])).tvm

    return make


def _context_init(self: Any, *args: Any, **keywords: Any) -> None:
    config = dict(keywords.get("config") or {})
    if old := [key for key in config if key.startswith("tir.")]:
        known = {key.partition(".")[2]: key for key in tvm.transform.PassContext.list_configs()}
        renamed = {known.get(k[4:]) if k in old else k: value for k, value in config.items()}
        keywords["config"] = {key: value for key, value in renamed.items() if key}
        _left_out("options", words.listed(old))
    _modern_context(self, *args, **keywords)


def _build_config(**options: Any) -> contextlib.AbstractContextManager[None]:
    if options:
        _left_out("options", words.listed(options))
    return contextlib.nullcontext()


def _dtype_of(owner: type, scalar_type: Callable[[Any], Any]) -> tuple[type, str, property]:
    """A classic script hands it to NumPy as text. All other code gets what TVM has now."""
    modern = vars(owner).get("dtype")

    def dtype(value: Any) -> Any:
        script, caller = running(), sys._getframe(1).f_globals.get("__name__", "")
        if (script.looks_classic or script.schedules) and not caller.startswith("tvm"):
            return str(scalar_type(value))
        if modern is None:
            raise AttributeError(f"{type(value).__name__!r} object has no attribute 'dtype'")
        return modern.fget(value)

    return owner, "dtype", property(dtype)


def _left_out(what: str, *details: str) -> None:
    running().notes.append(note_here(NO_EQUIVALENT, retired.LEFT_OUT[what].format(*details)))


def _assert_allclose(actual: Any, desired: Any, rtol: float = 1e-7, atol: float = 1e-7) -> None:
    np.testing.assert_allclose(actual, desired, rtol=rtol, atol=atol)


def _testing() -> Any:
    """TVM's own needs pytest, which few users have."""
    if importlib.util.find_spec("pytest"):
        return None
    return _module("tvm.testing", assert_allclose=_assert_allclose)


@functools.cache
def _names() -> dict[str, Any]:
    arrays = _module(
        "tvm.nd", tvm.runtime, array=_array, empty=_empty, NDArray=tvm.runtime.Tensor, device=device
    )
    schedule = _module(
        "tvm.te.schedule",
        create_schedule=Schedule,
        Schedule=Schedule,
        Stage=Stage,
        IterVar=tirx.IterVar,
        AutoInlineInjective=auto_inline,
    )
    return {
        "tvm.te.create_schedule": Schedule,
        "tvm.te.Schedule": Schedule,
        "tvm.te.Stage": Stage,
        "tvm.te.schedule": schedule,
        "tvm.te.size_var": te.var,
        "tvm.te.decl_tensor_intrin": lambda *a, **k: _left_out("decl_tensor_intrin"),
        "tvm.tir": _module("tvm.tir", tirx, s_tir, SizeVar=tirx.Var),
        "tvm.nd": arrays,
        "tvm.ndarray": arrays,
        "tvm.runtime.ndarray": arrays,
        "tvm.runtime.NDArray": tvm.runtime.Tensor,
        "tvm.module": _module("tvm.module", tvm.runtime, load=tvm.runtime.load_module),
        "tvm.testing": _testing(),
        "tvm.lower": building.lower,
        "tvm.build_config": _build_config,
        "tvm.context": device,
        "tvm.gpu": tvm.cuda,
        "tvm.cl": tvm.opencl,
        "tvm.convert": tvm.runtime.convert,
        "tvm.select": tirx.Select,
        "tvm.register_func": functools.partial(tvm.register_global_func, override=True),
        **{
            f"tvm.{name}": getattr(tirx, name)
            for name in ("decl_buffer", "call_packed", "call_extern", "call_pure_extern")
        },
        "tvm.target.create": tvm.target.Target,
        "tvm.target.cuda": _target_maker("cuda"),
        "tvm.target.arm_cpu": _target_maker("llvm -device=arm_cpu"),
        **{
            f"tvm.target.{name}": _target_maker(f"opencl -device={name}")
            for name in ("mali", "bifrost", "adreno", "intel_graphics")
        },
    }


def stand_in(name: str) -> Any:
    """What a dotted name meant, or None if it is no old name."""
    if name in MOVED:
        return importlib.import_module(MOVED[name])
    short = name.removeprefix("tvm.")
    for spelling in (name, short):
        if retired.is_retired(spelling):
            return retired.Retired(spelling)
    if "." not in short and name not in _names() and not short.startswith("_") and short != name:
        # Before 0.7, all of te was in tvm itself.
        return getattr(te, short, None)
    return _names().get(name)


REPLACED: list[tuple[Any, str, Any]] = [
    (tvm, "build", building.build),
    (tvm, "device", device),
    (te, "scan", retired.Retired("te.scan")),
    (tvm.target.Target, "__init__", _target_init),
    (tvm.transform.PassContext, "__init__", _context_init),
    _dtype_of(te.Tensor, te.Tensor.expr_ty),
    _dtype_of(te.TensorSlice, te.TensorSlice.expr_ty),
    _dtype_of(tvm.ir.Expr, lambda expr: expr.ty),
    _dtype_of(tvm.ir.Var, lambda var: var.ty.dtype if tirx.is_buffer_var(var) else var.ty),
    (tvm.runtime.Tensor, "asnumpy", tvm.runtime.Tensor.numpy),
    (tvm.runtime.Tensor, "ctx", property(lambda array: array.device)),
]
"""Owners, names and values, for what is no missing member of a module."""
