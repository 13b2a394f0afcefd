import pickle
import statistics

import numpy as np
import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st
from support import require
from tvm import te, topi
from tvm.script import tirx as T

from tvm_explorer.errors import ExplorerError
from tvm_explorer.lowering.pipeline import lower
from tvm_explorer.runners import devices, timing
from tvm_explorer.runners.measure import measure, required_sizes
from tvm_explorer.runners.reference import reference_for
from tvm_explorer.targets import parse_target

CUDA = "nvidia/nvidia-a100"


@pytest.fixture(autouse=True)
def brief_timing(request, monkeypatch):
    if "time_evaluator" not in request.node.name:
        for name in ("_WARM_UP_S", "_REPEAT_S", "_BUDGET_S"):
            monkeypatch.setattr(timing, name, 0.001)


def run(original, scheduled=None, target="llvm", **sizes):
    target = parse_target(target)
    missing = devices.availability(target.kind).remedy
    if missing and target.kind != "opencl":
        pytest.skip(missing)
    require(not missing, missing)
    lowering = lower(original if scheduled is None else scheduled, target.tvm)
    return measure(original, lowering, target, sizes, lambda _: None)


def assert_right(measurement):
    assert measurement.correct, measurement.note
    assert measurement.median_s > 0 and measurement.spread_s >= 0


def assert_wrong(measurement, words=""):
    assert (measurement.correct, measurement.median_s, measurement.spread_s) == (False, None, None)
    assert words in measurement.note


def on_threads(func):
    """Each stage's spatial loops, fused and spread over blocks and threads."""
    schedule = tvm.s_tir.Schedule(func)
    for block in schedule.get_child_blocks(schedule.get_sblock("root")):
        spatial = sum(axis.iter_type == 0 for axis in schedule.get(block).iter_vars)
        blocks, threads = schedule.split(
            schedule.fuse(*schedule.get_loops(block)[:spatial]), [None, 32]
        )
        schedule.bind(blocks, "blockIdx.x")
        schedule.bind(threads, "threadIdx.x")
    return schedule.mod["main"]


def matmul(size, terms, dtype="float32", first_term=0):
    a = te.placeholder((size, terms), dtype, name="A")
    b = te.placeholder((terms, size), dtype, name="B")
    k = te.reduce_axis((0, terms - first_term), "k")
    c = te.compute(
        (size, size), lambda i, j: te.sum(a[i, k + first_term] * b[k + first_term, j], k), name="C"
    )
    return te.create_prim_func([a, b, c])


def tiled(func, scope="shared"):
    schedule = tvm.s_tir.Schedule(func)
    block = schedule.get_sblock("C")
    i, j, k = schedule.get_loops(block)
    bi, vi, ti = schedule.split(i, [None, 2, 8])
    bj, tj = schedule.split(j, [None, 8])
    k0, k1 = schedule.split(k, [None, 8])
    schedule.reorder(bi, bj, vi, ti, tj, k0, k1)
    axes = ["blockIdx.y", "blockIdx.x", "vthread.x", "threadIdx.y", "threadIdx.x"]
    for loop, axis in zip([bi, bj, vi, ti, tj], axes, strict=True):
        schedule.bind(loop, axis)
    schedule.reverse_compute_at(schedule.cache_write(block, 0, "local"), tj)
    tile = schedule.cache_read(block, 1, scope)
    schedule.compute_at(tile, k0)
    schedule.bind(
        schedule.get_loops(tile)[-1], "threadIdx.y" if scope == "local" else "threadIdx.x"
    )
    return schedule.mod["main"]


def in_another_order(func, stage, lanes=4):
    schedule = tvm.s_tir.Schedule(func)
    loop = schedule.get_loops(schedule.get_sblock(stage))[-1]
    schedule.rfactor(schedule.split(loop, [None, lanes])[1], 0)
    return schedule.mod["main"]


@pytest.mark.parametrize("target", ["opencl", "webgpu", CUDA, "metal"])
def test_a_tiled_matmul(target):
    measurement = run(matmul(32, 32), tiled(matmul(32, 32)), target)
    assert_right(measurement)
    assert pickle.loads(pickle.dumps(measurement)) == measurement


def test_a_scheduled_function_is_its_own_reference():
    assert_right(run(tiled(matmul(32, 32)), target="opencl"))


def test_a_tile_that_other_threads_wrote_is_caught():
    assert_wrong(run(matmul(32, 32), tiled(matmul(32, 32), "local"), "opencl"), "C[")


def test_a_device_that_stands_in_says_so():
    device = run(matmul(32, 32), tiled(matmul(32, 32)), "opencl -device=mali").device
    assert "standing in" in device or "Mali" in device
    assert "standing in" in run(matmul(4, 4), target="arm/pynq").device
    assert "standing in" not in run(matmul(4, 4)).device


@pytest.mark.parametrize(
    ("size", "terms", "dtype"),
    [
        (8, 16, "float16"),
        (8, 4096, "float16"),
        (8, 256, "bfloat16"),
        (8, 4096, "float32"),
        (1, 1 << 21, "float32"),
        (8, 4096, "float64"),
        (8, 64, "int8"),
        (8, 4096, "int32"),
    ],
)
def test_another_order_passes_and_one_dropped_term_does_not(size, terms, dtype):
    original = matmul(size, terms, dtype)
    assert_right(run(original, in_another_order(original, "C")))
    assert_wrong(run(original, matmul(size, terms, dtype, first_term=1)), "should be")


@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(st.integers(1, 3), st.integers(2, 3000), st.sampled_from(["float16", "float32"]))
def test_the_tolerance_holds_for_any_length(size, terms, dtype):
    original = matmul(size, 4 * terms, dtype)
    assert_right(run(original, in_another_order(original, "C")))
    assert_wrong(run(original, matmul(size, 4 * terms, dtype, first_term=1)))


def test_results_that_magnify_rounding_still_pass():
    x = te.placeholder((64, 512), name="X")
    k = te.reduce_axis((0, 512), "k")
    total = te.compute((64,), lambda i: te.sum(x[i, k] * x[i, k] + 100.0, k), name="Total")
    y = te.compute((64,), lambda i: total[i] - 51890.0, name="Y")
    original = te.create_prim_func([x, y])
    assert_right(run(original, in_another_order(original, "Total")))


def test_a_check_that_rounding_makes_loose_says_so():
    x = te.placeholder((4, 2048), "float16", name="X")
    measurement = run(te.create_prim_func([x, topi.nn.softmax(x)]))
    assert measurement.correct and "could have passed" in measurement.note


def elementwise(compute, dtype="float32", length=40):
    x = te.placeholder((length,), dtype, name="X")
    return te.create_prim_func([x, te.compute(x.shape, lambda i: compute(x[i]), name="Y")])


def test_inputs_stay_in_the_domain_of_a_root():
    def total_of_roots(scale):
        x = te.placeholder((64,), name="X")
        k = te.reduce_axis((0, 64), "k")
        return te.create_prim_func([x, te.compute((), lambda: te.sum(te.sqrt(x[k]) * scale, k))])

    assert_right(run(total_of_roots(1.0)))
    assert_wrong(run(total_of_roots(1.0), total_of_roots(1.001)))


def test_large_integers_are_compared_exactly():
    def offset(by):
        return elementwise(lambda x: x + T.int64(2**60 + by), "int64")

    assert_wrong(run(offset(0), offset(1)))


def copy_of(count, dtype, overrun=0):
    @T.prim_func(s_tir=True)
    def copy(X: T.Buffer((40,), dtype), Y: T.Buffer((40,), dtype)):
        for i in T.thread_binding(count + overrun, thread="threadIdx.x"):
            Y[i] = X[i % 40]

    return copy


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_an_element_that_is_never_written(dtype):
    measurement = run(copy_of(40, dtype), copy_of(39, dtype), "opencl")
    assert_wrong(measurement, "Y[39]")
    assert "never written" in measurement.note and "1 of 40" in measurement.note


def test_a_write_past_the_end():
    overrunning = copy_of(40, "float32", overrun=8)
    assert_wrong(run(copy_of(40, "float32"), overrunning, "opencl"), "past the end of Y")


def test_kernels_that_cannot_run_get_the_reason():
    assert_wrong(run(matmul(4, 4), target="opencl"), "The host")
    x = te.placeholder((8, 4), name="X")
    k = te.reduce_axis((0, 4), "kernel")
    func = te.create_prim_func([x, te.compute((8,), lambda i: te.sum(x[i, k], k))])
    assert_wrong(run(func, on_threads(func), "opencl"), "compiler refuses")


def scaled_and_positive():
    n, alpha = te.var("n"), te.var("alpha", "float32")
    x, mask = te.placeholder((n, 3), name="X"), te.placeholder((n, 3), "bool", name="Mask")
    mid = te.compute(x.shape, lambda i, j: x[i, j] * alpha, name="Mid")
    y = te.compute(x.shape, lambda i, j: te.if_then_else(mask[i, j], mid[i, j], 0.0), name="Y")
    positive = te.compute(x.shape, lambda i, j: mid[i, j] > 0, name="Positive")
    return te.create_prim_func([x, alpha, mask, y, positive])


@pytest.mark.parametrize("target", ["llvm", "opencl", CUDA])
def test_symbolic_shapes_scalars_bools_and_several_outputs(target):
    func = scaled_and_positive()
    assert required_sizes(func) == ["n", "alpha"]
    assert_right(run(func, func if target == "llvm" else on_threads(func), target, n=37, alpha=0.5))


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ({"alpha": 1}, "a value for n"),
        ({"n": 4, "alpha": 1, "m": 2}, "no size called m"),
        ({"n": 0, "alpha": 1}, "X would have the shape"),
        ({"n": 2**40, "alpha": 1}, "n is of type int32"),
    ],
)
def test_bad_sizes_are_named(sizes, words):
    with pytest.raises(ExplorerError, match=words):
        run(scaled_and_positive(), **sizes)


def test_tensors_that_do_not_fit_are_refused():
    with pytest.raises(ExplorerError, match="do not fit: A takes"):
        run(matmul(1 << 20, 1 << 20))


def accumulate(times, dtype):
    @T.prim_func(s_tir=True)
    def add(X: T.Buffer((40,), dtype), Y: T.Buffer((40,), dtype)):
        Y[0] = X[0]
        for _, i in T.grid(times, 39):
            Y[i + 1] = Y[i + 1] + X[i + 1]

    return add


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_in_place_arguments(dtype):
    assert_right(run(accumulate(1, dtype)))
    assert_wrong(run(accumulate(1, dtype), accumulate(2, dtype)), "Y[1]")


def test_integers_that_index_stay_in_bounds():
    table, ids = te.placeholder((50,), name="Table"), te.placeholder((300,), "int32", name="Ids")
    copied = te.compute(ids.shape, lambda i: ids[i].astype("int64"), name="Copied")
    y = te.compute((300, 4), lambda i, j: table[copied[i] * 4 + j], name="Y")
    func = te.create_prim_func([table, ids, y])
    assert_right(run(func, on_threads(func), "opencl"))
    used = reference_for(func, {}).trials[0].before[1]
    assert used.min() == 0 and 5 < used.max() < 12


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_webgpu_folds_a_long_grid(dtype):
    func = elementwise(lambda x: te.exp(x) + x, dtype, length=32 * 65537)
    assert_right(run(func, on_threads(func), "webgpu"))


def test_the_reference_is_right_and_computed_once():
    reference = reference_for(matmul(300, 260), {})
    a, b, c = reference.trials[0].after
    np.testing.assert_allclose(c, a.astype("float64") @ b, atol=1e-3)
    assert reference_for(matmul(300, 260), {}) is reference


def test_cpu_timings_agree_with_time_evaluator():
    func = matmul(96, 96)
    arguments = [tvm.runtime.tensor(it) for it in reference_for(func, {}).trials[0].before]
    timer = tvm.tirx.build(func, "llvm").time_evaluator("main", tvm.cpu(), number=20, repeat=9)
    # Other processes slow either side at times, so one quiet pair is enough.
    ratios = (run(func).median_s / statistics.median(timer(*arguments).results) for _ in range(8))
    assert any(0.9 < ratio < 1.1 for ratio in ratios)
