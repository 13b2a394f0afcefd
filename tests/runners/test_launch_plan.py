import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st
from tvm import te, tirx
from tvm.script import tirx as T

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.arithmetic import evaluate
from tvm_explorer.lowering.launch_plan import (
    BufferArgument,
    HostAccess,
    Intermediate,
    ScalarArgument,
    read_launch_plan,
)
from tvm_explorer.lowering.pipeline import lower
from tvm_explorer.targets import parse_target


def plan(func, sizes, target="opencl"):
    return read_launch_plan(lower(func, parse_target(target).tvm).kernels, sizes)


def two_stages(rows, bound=("Mid", "Y")):
    n, alpha = te.var("n"), te.var("alpha", "float32")
    x = te.placeholder((rows, n), name="X")
    mid = te.compute(x.shape, lambda i, j: x[i, j] * alpha, name="Mid")
    y = te.compute(x.shape, lambda i, j: mid[i, j] + 1, name="Y")
    schedule = tvm.s_tir.Schedule(te.create_prim_func([x, alpha, y]))
    for name in bound:
        blocks, threads = schedule.split(
            schedule.get_loops(schedule.get_sblock(name))[1], [None, 32]
        )
        schedule.bind(blocks, "blockIdx.y")
        schedule.bind(threads, "threadIdx.x")
    return schedule.mod["main"]


def test_host_loops_symbolic_sizes_and_intermediates():
    found = plan(two_stages(3), {"n": 70, "alpha": 2})
    assert found.intermediates == (Intermediate("Mid", "float32", 210),)
    assert [it.kernel for it in found.launches] == ["main_kernel"] * 3 + ["main_kernel_1"] * 3
    assert {(it.grid, it.block) for it in found.launches} == {((1, 3, 1), (32, 1, 1))}
    first, second = found.launches[:2]
    assert {BufferArgument(0), BufferArgument(2), ScalarArgument(2.0, "float32")} < {
        *first.arguments
    }
    assert ScalarArgument(1, "int32") in {*second.arguments} - {*first.arguments}


@T.prim_func(s_tir=True)
def every_other_row(X: T.Buffer((6, 8), "float32")):
    for i in range(6):
        if i % 2 == 1:
            for j in T.thread_binding(8, thread="threadIdx.x"):
                X[i, j] = T.float32(1)


def test_host_conditions():
    rows = [launch.arguments[-1].value for launch in plan(every_other_row, {}).launches]
    assert rows == [1, 3, 5]


def test_dynamic_shared_memory():
    x = te.placeholder((4, te.var("n")), name="X")
    k = te.reduce_axis((0, x.shape[1]), "k")
    y = te.compute((4,), lambda i: te.sum(x[i, k], k), name="Y")
    schedule = tvm.s_tir.Schedule(te.create_prim_func([x, y]))
    block = schedule.get_sblock("Y")
    row = schedule.get_loops(block)[0]
    schedule.compute_at(schedule.cache_read(block, 0, "shared.dyn"), row)
    schedule.bind(row, "blockIdx.x")
    (launch,) = plan(schedule.mod["main"], {"n": 70}, "cuda -arch=sm_80").launches
    assert launch.dynamic_shared_bytes == 280


def test_a_stage_left_on_the_host():
    with pytest.raises(HostAccess, match="Y"):
        plan(two_stages(3, bound=["Mid"]), {"n": 70, "alpha": 2})


def test_an_endless_host_loop_is_refused():
    with pytest.raises(ExplorerError, match="loop over i"):
        plan(two_stages(10**6), {"n": 8, "alpha": 2})


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([tirx.truncdiv, tirx.truncmod, tirx.floordiv, tirx.floormod, tirx.min]),
    st.integers(-50, 50),
    st.integers(-9, 9).filter(bool),
)
def test_arithmetic_agrees_with_tvm(operation, a, b):
    x, y = te.var("x"), te.var("y")
    folded = operation(tirx.const(a, "int32"), tirx.const(b, "int32"))
    assert evaluate(operation(x, y), {x: a, y: b}) == folded.value
