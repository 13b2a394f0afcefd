"""The schedules that MetaSchedule may try for a target."""

import math
import os
from typing import Any

import tvm
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms

from tvm_explorer.schedule.nest import Nest
from tvm_explorer.targets import Target

_WIDEST_VECTOR = 16


def search_target(target: Target) -> Any:
    """With the limits that MetaSchedule insists on, which most of TVM's kinds leave out."""
    options = dict(target.tvm.export())
    if not target.is_gpu:
        return tvm.target.Target({"num-cores": os.cpu_count() or 1, **options})
    if target.kind == "cuda":
        # From sm_80 it adds asynchronous pipelines, which the checker cannot prove in its time.
        options["arch"] = "sm_75"
    if target.kind == "webgpu":  # Its kind has no options for them.
        options = {"kind": "opencl"}
    limits = {
        "max_threads_per_block": target.limits.threads_per_block,
        "max_shared_memory_per_block": target.limits.shared_bytes,
    }
    return tvm.target.Target({**options, **limits})


def generators(target: Target, is_symbolic: bool) -> list[Any]:
    """One for each family of schedules. They finish and mutate their schedules alike."""
    if not target.is_gpu:
        return [ms.space_generator.create("llvm")]
    families = [ms.ScheduleRule.create("cuda")]
    # A shared tile over a symbolic size has no constant size itself, and so is refused.
    if target.kind != "cuda" or is_symbolic:
        families.append(_register_tiles(target))
    finish = ms.postproc
    postprocs = [
        _FitsRegisters(target.limits.register_bytes),
        finish.DisallowDynamicLoop(),
        finish.RewriteCooperativeFetch(),
        finish.RewriteUnboundBlock(),
        finish.RewriteParallelVectorizeUnroll(),
        finish.RewriteReductionBlock(),
        finish.VerifyGPUCode(),
    ]
    return [ms.space_generator.PostOrderApply(None, rules, postprocs, "cuda") for rules in families]


@derived_object
class _FitsRegisters(ms.postproc.PyPostproc):  # type: ignore[misc]
    """Most random tiles do not. They are slow to run, and can take a minute to lower."""

    def __init__(self, register_bytes: int) -> None:
        self._register_bytes = register_bytes

    def apply(self, sch: Any) -> bool:
        for stage in Nest(sch.mod["main"]).stages:
            if stage.reduces and stage.scope == "local":
                own = [it for it in stage.outer_loops if it.role == "spatial" and not it.is_launch]
                sums = math.prod(loop.extent or 1 for loop in own)
                if sums * tvm.DataType(str(stage.writes[0].dtype)).bits > 8 * self._register_bytes:
                    return False
        return True

    def clone(self) -> "_FitsRegisters":
        return _FitsRegisters(self._register_bytes)

    def _initialize_with_tune_context(self, context: Any) -> None:
        pass


def _register_tiles(target: Target) -> list[Any]:
    """Vectors and no barriers, for devices whose shared memory is only cache, as Mali's is."""
    rules = ms.schedule_rule
    lanes = max(target.limits.vector_lanes("float32") or [_WIDEST_VECTOR])
    tiling = rules.MultiLevelTiling(
        "SSRSRS",
        tile_binds=["blockIdx.x", "threadIdx.x"],
        max_innermost_factor=lanes,
        reuse_write=rules.ReuseType("must", [2], "local"),
    )
    inline = rules.AutoInline(
        into_producer=True,
        into_consumer=True,
        inline_const_tensor=True,
        disallow_if_then_else=True,  # A padding's condition would keep its reader from vectors.
        require_injective=False,
        require_ordered=False,
        disallow_op=["tirx.exp"],
    )
    vectorize = rules.ParallelizeVectorizeUnroll(-1, lanes, [0, 16, 64, 256], True)
    return [tiling, inline, vectorize, rules.AutoBind(thread_extents=[8, 16, 32, 64, 128, 256])]
