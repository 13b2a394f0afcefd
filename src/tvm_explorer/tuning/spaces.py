"""The schedules that MetaSchedule may try for a target."""

import os
from typing import Any

import tvm
from tvm.s_tir import meta_schedule as ms

from tvm_explorer.targets import Target
from tvm_explorer.tuning.filters import CanLaunch, FitsRegisters
from tvm_explorer.tuning.vectors import VectorsForThreads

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
        FitsRegisters(target.limits),
        finish.DisallowDynamicLoop(),
        finish.RewriteCooperativeFetch(),
        finish.RewriteUnboundBlock(),
        finish.RewriteParallelVectorizeUnroll(),
        finish.RewriteReductionBlock(),
        CanLaunch(target.limits),
    ]
    return [ms.space_generator.PostOrderApply(None, rules, postprocs, "cuda") for rules in families]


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
    bind = rules.AutoBind(thread_extents=[8, 16, 32, 64, 128, 256])
    return [tiling, inline, VectorsForThreads(lanes), vectorize, bind]
