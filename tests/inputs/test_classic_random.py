"""Random schedules that classic TVM ran rightly must come out right, and with the same launch."""

import math

import pytest
import tvm
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schedules import case_of
from support import require
from tvm import te

from tvm_explorer.diagnostics.verdict import verdict
from tvm_explorer.runners import devices, timing
from tvm_explorer.runners.measure import measure

SIZES, FACTORS = st.sampled_from([1, 5, 8, 12, 16, 21]), st.sampled_from([1, 2, 3, 4, 8])
seeded = settings(
    max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    for name in ("_WARM_UP_S", "_REPEAT_S", "_BUDGET_S"):
        monkeypatch.setattr(timing, name, 0.001)


def assert_right(compute, schedule, target, launch=None):
    """The reference is the computation as plain TVM reads it."""
    require(target == "llvm" or devices.best_target() != "llvm", "No OpenCL device.")
    case = case_of(f"{compute}\n{schedule}\ntvm.lower(s, args)", target)
    assert [r.problem.message for r in verdict(case) if r.is_error] == []
    names = {"tvm": tvm, "te": te}
    exec(compute, names)
    original = te.create_prim_func(names["args"])
    measured = measure(original, case.lowering, case.target, {}, lambda _: None)
    assert measured.correct, measured.note
    if launch:
        found = {loop.thread: loop.extent for loop in case.launch_loops}
        assert found == launch


def bind(stage, **axes):
    tags = {"bx": "blockIdx.x", "by": "blockIdx.y", "tx": "threadIdx.x", "ty": "threadIdx.y"}
    return "".join(
        f"s[{stage}].bind({axis}, te.thread_axis('{tags.get(name, 'vthread')}'))\n"
        for name, axis in axes.items()
    )


def matmul(m, n, k):
    return f"""
A, B = te.placeholder(({m}, {k}), name="A"), te.placeholder(({k}, {n}), name="B")
k = te.reduce_axis((0, {k}), "k")
Scaled = te.compute(A.shape, lambda i, j: A[i, j] * 2, name="Scaled")
C = te.compute(({m}, {n}), lambda i, j: te.sum(Scaled[i, k] * B[k, j], axis=k), name="C")
Out = te.compute(C.shape, lambda i, j: te.max(C[i, j], 0.0), name="Out")
args = [A, B, Out]
"""


@seeded
@given(st.tuples(SIZES, SIZES, SIZES), st.lists(FACTORS, min_size=4, max_size=4), st.data())
def test_tiled_products_with_their_stages_scheduled_in_any_order(shape, factors, data):
    threads_y, threads_x, each, step = factors
    virtual = data.draw(st.sampled_from([1, 2]))
    rows, columns = virtual * threads_y * each, virtual * threads_x
    head = f"""
s = te.create_schedule(Out.op)
tiles = [s.cache_read(T, "shared", [C]) for T in (Scaled, B)]
Acc = {data.draw(st.sampled_from(["C", "s.cache_write(C, 'local')"]))}
by, bx, i, j = s[Out].tile(*Out.op.axis, {rows}, {columns})
vy, i = s[Out].split(i, nparts={virtual})
vx, j = s[Out].split(j, nparts={virtual})
ty, i = s[Out].split(i, nparts={threads_y})
tx, j = s[Out].split(j, nparts={threads_x})
ko, ki = s[Acc].split(k, factor={step})
"""
    fetch = f"""
for tile in tiles:
    s[tile].compute_at(s[Acc], ko)
    rest, x = s[tile].split(s[tile].fuse(*s[tile].op.axis), factor={threads_x})
    _, y = s[tile].split(rest, factor={threads_y})
    s[tile].bind(y, te.thread_axis("threadIdx.y"))
    s[tile].bind(x, te.thread_axis("threadIdx.x"))
"""
    parts = [
        "s[Scaled].compute_inline()",
        "if Acc is not C: s[C].compute_inline()",
        "s[Out].reorder(by, bx, vy, vx, ty, tx, i, j)",
        bind("Out", by="by", bx="bx", vy="vy", vx="vx", ty="ty", tx="tx"),
        "s[Acc].reorder(ko, ki, *s[Acc].op.axis)",
        "s[Acc].compute_at(s[Out], tx)",
        data.draw(st.sampled_from(["", "s[Acc].unroll(ki)", "s[tiles[0]].double_buffer()"])),
        data.draw(st.sampled_from(["", "s[tiles[1]].storage_align(tiles[1].op.axis[0], 8, 1)"])),
        fetch,
    ]
    launch = {"blockIdx.y": math.ceil(shape[0] / rows), "blockIdx.x": math.ceil(shape[1] / columns)}
    launch |= {"threadIdx.y": threads_y, "threadIdx.x": threads_x}
    schedule = head + "\n".join(data.draw(st.permutations(parts)))
    assert_right(matmul(*shape), schedule, "opencl", launch)


@seeded
@given(
    st.tuples(SIZES, SIZES, SIZES),
    FACTORS,
    FACTORS,
    st.sampled_from(["sum", "max"]),
    st.sampled_from(["attached", "direct", "under a consumer"]),
    st.sampled_from(["q", "s[R].fuse(p, q)"]),
)
def test_reductions_across_threads(shape, lanes, rows, reducer, form, axis):
    compute = f"""
X = te.placeholder({shape}, name="X")
p, q = te.reduce_axis((0, {shape[1]}), "p"), te.reduce_axis((0, {shape[2]}), "q")
R = te.compute(({shape[0]},), lambda i: te.{reducer}(X[i, p, q], axis=[p, q]), name="R")
Out = {"te.compute(R.shape, lambda i: R[i] * 3, name='Out')" if form.startswith("under") else "R"}
args = [X, Out]
"""
    schedule = f"s = te.create_schedule(Out.op)\n_, lane = s[R].split({axis}, factor={lanes})\n"
    if form != "direct":
        schedule += "Partial = s.rfactor(R, lane)\nlane = s[R].op.reduce_axis[0]\n"
        schedule += "s[Partial].compute_at(s[R], lane)\n"
    schedule += f"block, row = s[Out].split(s[Out].op.axis[0], factor={rows})\n"
    schedule += bind("Out", bx="block", ty="row") + bind("R", tx="lane")
    if form.startswith("under"):
        schedule += "s[R].compute_at(s[Out], row)\n"
    launch = {"blockIdx.x": math.ceil(shape[0] / rows), "threadIdx.y": rows, "threadIdx.x": lanes}
    assert_right(compute, schedule, "opencl", launch)


@seeded
@given(st.tuples(SIZES, SIZES, SIZES), st.data())
def test_any_splits_orders_and_attachments_on_the_cpu(shape, data):
    lines = ["s = te.create_schedule(Out.op)"]
    if data.draw(st.booleans()):
        lines += [f"ko, ki = s[C].split(k, nparts={data.draw(FACTORS)})"]
        lines += [f"s.rfactor(C, {data.draw(st.sampled_from(['ko', 'ki']))}, -1)"]
    consumer, consumer_loops = None, 0
    for stage, loops in (("Out", 2), ("C", 3), ("Scaled", 2)):
        leaves = f"s[{stage}].leaf_iter_vars"
        for _ in range(data.draw(st.integers(0, 2))):
            axis, how = data.draw(st.integers(0, loops - 1)), ["factor", "nparts"]
            factor = f"{data.draw(st.sampled_from(how))}={data.draw(FACTORS)}"
            lines.append(f"s[{stage}].split({leaves}[{axis}], {factor})")
            loops += 1
        order = data.draw(st.permutations(range(loops)))
        lines.append(f"s[{stage}].reorder(*[{leaves}[n] for n in {list(order)}])")
        is_direct = stage == "C" or "rfactor" not in "".join(lines)
        if consumer and is_direct and data.draw(st.booleans()):
            at = data.draw(st.integers(0, consumer_loops - 1))
            lines.append(
                f"s[{stage}].compute_at(s[{consumer}], s[{consumer}].leaf_iter_vars[{at}])"
            )
        consumer, consumer_loops = stage, loops
    assert_right(matmul(*shape), "\n".join(lines), "llvm")
