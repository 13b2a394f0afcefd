"""The work that a function does, and the most that a device was measured to do in a second."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import tvm
from tvm import s_tir, te, tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.lowering.pipeline import lower
from tvm_explorer.runners.adapter import KernelFailed, Runner
from tvm_explorer.runners.devices import open_runner
from tvm_explorer.runners.results import Ceilings
from tvm_explorer.runners.signature import specialized, tensors_of
from tvm_explorer.runners.timing import time_program
from tvm_explorer.schedule import ir
from tvm_explorer.targets import Target

_CHAINS = 8
"""Independent sums a thread, so that none waits for its own last result."""
_ROUNDS = 512
_THREADS = 64
_LONG_ENOUGH_S = 2e-3
_TRIES = 10
_MOST_ELEMENTS = 1 << 24
_GPU_COPY_ELEMENTS = 1 << 26
_COPY_ELEMENTS = 1 << 24


def operations(func: tirx.PrimFunc, sizes: Mapping[str, Number]) -> float | None:
    """TVM's count of the arithmetic on values. None where a loop's extent is not constant."""
    with contextlib.suppress(Exception):
        fixed = specialized(func, sizes)
        if all(isinstance(loop.extent, tirx.IntImm) for loop in ir.collect(fixed.body, tirx.For)):
            return float(s_tir.analysis.estimate_tir_flops(tvm.IRModule({"main": fixed})))
    return None


def moved_bytes(func: tirx.PrimFunc, sizes: Mapping[str, Number]) -> int:
    """Each parameter once, whatever the schedule."""
    return sum(tensor.nbytes for tensor in tensors_of(func, sizes))


def ceilings(target: Target) -> Ceilings:
    """The best of a few float32 kernels: chains of multiply-adds, and a copy."""
    runner = open_runner(target)
    allowed = target.limits.vector_lanes("float32")
    widths = [lanes for lanes in (1, 4, 16) if allowed is None or lanes in allowed]
    # A copy must outgrow the cache, which on a large GPU holds 100 MB.
    elements = _GPU_COPY_ELEMENTS if target.kind == "cuda" else _COPY_ELEMENTS
    flops = [rate for lanes in widths for rate in _arithmetic_rates(runner, target, lanes)]
    copies = [_seconds(runner, target, _copy, elements, lanes) for lanes in widths]
    if not flops or not any(copies):
        raise ExplorerError(f"The ceilings of {runner.device} could not be measured.")
    return Ceilings(runner.device, max(flops), 8 * elements / min(filter(None, copies)))


def _arithmetic_rates(runner: Runner, target: Target, lanes: int) -> Iterator[float]:
    """On more and more threads, until the launch no longer counts."""
    elements = _CHAINS * _THREADS * lanes * 16
    while seconds := _seconds(runner, target, _multiply_adds, elements, lanes):
        yield 2 * _ROUNDS * elements / seconds
        elements *= 16
        if seconds > _LONG_ENOUGH_S or elements > _MOST_ELEMENTS:
            return


def _seconds(
    runner: Runner, target: Target, make: Callable[..., Any], elements: int, lanes: int
) -> float | None:
    lowering = lower(make(target, elements, lanes), target.tvm)
    with contextlib.suppress(KernelFailed):
        program = runner.build(lowering, {})
        program.run([np.full(elements, 0.5, np.float32).view(np.uint8) for _ in range(2)])
        median_s, _ = time_program(program)
        # A ceiling is the best that the device does, and other programs only take from that.
        return min(median_s, *program.time(1, _TRIES)) or median_s
    return None


def _copy(target: Target, elements: int, lanes: int) -> Any:
    x = te.placeholder((elements,), name="X")
    sch = s_tir.Schedule(te.create_prim_func([x, te.compute(x.shape, lambda i: x[i], name="Y")]))
    block, thread, lane = sch.split(sch.get_loops("Y")[0], [None, 4 * _THREADS, lanes])
    sch.vectorize(lane)
    _spread(sch, target, block, thread)
    return sch.mod["main"]


def _multiply_adds(target: Target, elements: int, lanes: int) -> Any:
    x, k = te.placeholder((elements,), name="X"), te.reduce_axis((0, _ROUNDS), "k")
    # Each result feeds the next product, so that no compiler can lift it out of the loop.
    horner = te.comm_reducer(lambda y, term: y * 0.75 + term, lambda dtype: tirx.const(0, dtype))
    y = te.compute(x.shape, lambda i: horner(x[i], axis=k), name="Y")
    sch = s_tir.Schedule(te.create_prim_func([x, y]))
    i, rounds = sch.get_loops("Y")
    block, thread, chain, lane = sch.split(i, [None, _THREADS, _CHAINS, lanes])
    sch.reorder(rounds, chain, lane)
    load, store = sch.cache_read("Y", 0, "local"), sch.cache_write("Y", 0, "local")
    sch.compute_at(load, thread)
    sch.reverse_compute_at(store, thread)
    for copy in (load, store):  # Only constant indices keep an array in registers.
        sch.unroll(sch.get_loops(copy)[-1])
    sch.unroll(chain)
    sch.vectorize(lane)
    _spread(sch, target, block, thread)
    sch.decompose_reduction("Y", rounds)
    return sch.mod["main"]


def _spread(sch: s_tir.Schedule, target: Target, block: Any, thread: Any) -> None:
    if target.is_gpu:
        sch.bind(block, "blockIdx.x")
        sch.bind(thread, "threadIdx.x")
    else:
        sch.parallel(block)
