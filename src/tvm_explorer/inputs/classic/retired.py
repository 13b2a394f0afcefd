"""What modern TVM has no equivalent of, each with one sentence that names the modern way."""

import types
from typing import Any, NoReturn

from tvm_explorer.inputs.script import NO_EQUIVALENT, Stop

_TENSORIZE = (
    "describe the intrinsic as two PrimFuncs, register them with tvm.s_tir.TensorIntrin.register"
    " and use the tensorize step"
)
_TUNE = "write one schedule with plain numbers and tune it here, or use tvm.s_tir.meta_schedule"
_AUTOMATIC = "give the tensors alone and use Auto-schedule, which applies tvm.s_tir.dlight"
_RELAX = "import the model with tvm.relax.frontend, and open the Relax module here"
_SCRIPT = "write the loops in TVMScript, as a @T.prim_func"
_SHOWN = "the explorer shows the stages, each loop's range and the code after every pass"

LEFT_OUT = {
    "decl_tensor_intrin": f"decl_tensor_intrin is gone from TVM; {_TENSORIZE}.",
    "tensorize": (
        "This tensorize is left out, so its loops run as written; use the tensorize step with a"
        " registered tvm.s_tir.TensorIntrin."
    ),
    "prefetch": "prefetch is gone from TVM and is left out; use the software pipeline step.",
    "env_threads": "env_threads is gone from TVM and is left out; bind a loop of the stage.",
    "set_store_predicate": (
        "This store predicate is left out, because TVM now only picks the thread that stores a"
        " reduction's result; write any other condition with te.if_then_else."
    ),
    "cache_write layout": (
        "The cache gets the loops made before this cache_write, but keeps the tensor's own layout;"
        " TVM now changes that with transform_layout."
    ),
    "moved argument": (
        "{0} is left out of the arguments, because TVM no longer allows {1} on an argument; to get"
        " its values, keep it at the root."
    ),
    "fifth vthread": (
        "TVM now has four virtual thread axes in a kernel, so this loop stays serial; fuse it with"
        " another virtual thread's loop."
    ),
    "binds": "binds is gone from TVM and is left out; declare such a buffer in TVMScript.",
    "options": (
        "The explorer builds without {0}; to unroll, annotate a loop with"
        " pragma_auto_unroll_max_step."
    ),
}

_MODERN_WAYS = {
    "te.scan": f"{_SCRIPT}, or use topi.cumsum or topi.cumprod",
    "te.hybrid": _SCRIPT,
    "tvm.hybrid": _SCRIPT,
    "tvm.ir_builder": _SCRIPT,
    "tvm.tir.ir_builder": _SCRIPT,
    "te.gradient": "use tvm.relax.transform.Gradient",
    "tvm.autotvm": _TUNE,
    "tvm.auto_scheduler": _TUNE,
    "tvm.relay": _RELAX,
    "nnvm": _RELAX,
    "tvm.contrib.graph_executor": "run the model with tvm.relax.VirtualMachine",
    "tvm.contrib.graph_runtime": "run the model with tvm.relax.VirtualMachine",
    "tvm.contrib.tedd": _SHOWN,
    "tvm.contrib.spirv": "this TVM has no Vulkan generator, so use opencl or webgpu",
    "tvm.ir_pass": _SHOWN,
    "te.schedule.InferBound": _SHOWN,
    "te.schedule.ScheduleOps": _SHOWN,
    "te.schedule.AutoInlineElemWise": "call compute_inline on each stage",
    "Schedule.create_group": "attach each stage with compute_at",
    "Stage.transform_layout": "use transform_layout of tvm.s_tir.Schedule",
    **{
        f"topi.{device}": _AUTOMATIC
        for device in ("cuda", "x86", "generic", "mali", "bifrost", "arm_cpu", "rocm", "adreno")
    },
}


def is_retired(name: str) -> bool:
    return name in _MODERN_WAYS


def stop(name: str) -> Stop:
    return Stop(f"{name} is gone from TVM; {_MODERN_WAYS[name]}.", NO_EQUIVALENT)


class Retired(types.ModuleType):
    """It can be imported, as scripts import more than they use. Calling any part of it stops."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__path__: list[str] = []
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **keywords: Any) -> NoReturn:
        raise stop(self._name)

    def __getitem__(self, key: Any) -> NoReturn:
        raise stop(self._name)

    def __mro_entries__(self, bases: Any) -> NoReturn:
        raise stop(self._name)
