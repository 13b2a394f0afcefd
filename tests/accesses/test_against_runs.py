"""The verdict against what kernels really compute."""

import json
from pathlib import Path

import numpy as np
import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st
from tvm import te

from tvm_explorer.diagnostics.accesses import Kind, analyse
from tvm_explorer.lowering.pipeline import lower

ROWS = list(map(json.loads, (Path(__file__).parent / "corpus.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_cases_labelled_by_oclgrind_and_pocl(script, row):
    kinds = {finding.kind for finding in script(row["source"]).findings()}
    assert Kind.UNPROVED not in kinds
    assert bool(kinds) == (row["label"] != "right")


def smoothed_product():
    a, b = te.placeholder((7, 6), name="A"), te.placeholder((6, 8), name="B")
    k = te.reduce_axis((0, 6), "k")
    c = te.compute((7, 8), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="C")
    d = te.compute((6, 8), lambda i, j: c[i, j] + c[i + 1, j] * 2, name="D")
    return te.create_prim_func([a, b, d])


def take_step(sch, stages, primitive, which, where, factor):
    stage = stages[which % len(stages)]
    loops = sch.get_loops(stage)
    loop = loops[where % len(loops)]
    if primitive == "split":
        sch.split(loop, [None, factor])
    elif primitive in ("fuse", "reorder"):
        pair = (loop, loops[(where + 1) % len(loops)])
        sch.fuse(*pair) if primitive == "fuse" else sch.reorder(*pair[::-1])
    elif primitive == "cache_read":
        stages.append(sch.cache_read(stage, 0, "local"))
        sch.compute_at(stages[-1], loop)
    elif primitive == "cache_write":
        stages.append(sch.cache_write(stage, 0, "local"))
        sch.reverse_compute_at(stages[-1], loop)
    elif primitive == "compute_at":
        sch.compute_at(stages[0], loop)
    elif primitive == "rfactor":
        stages.append(sch.rfactor(loop, 0))
    else:
        getattr(sch, primitive)(loop)


def run(func, inputs):
    tensors = [tvm.runtime.tensor(x) for x in (*inputs, np.full((6, 8), np.nan, "float32"))]
    tvm.tirx.build(func, target="llvm")(*tensors)
    return tensors[-1].numpy()


PRIMITIVES = ["split", "fuse", "reorder", "cache_read", "cache_write", "compute_at", "rfactor"]
steps = st.tuples(
    st.sampled_from([*PRIMITIVES, "vectorize", "vectorize", "unroll"]),
    st.integers(0, 5),
    st.integers(0, 5),
    st.integers(2, 4),
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(steps, min_size=3, max_size=8))
def test_random_cpu_schedules_are_clean_exactly_if_their_values_are_right(steps):
    original = smoothed_product()
    sch = tvm.s_tir.Schedule(original)
    stages = [sch.get_sblock("C"), sch.get_sblock("D")]
    for step in steps:
        try:
            take_step(sch, stages, *step)
        except (RuntimeError, ValueError):
            continue
    lowering = lower(sch.mod["main"], tvm.target.Target("llvm"))
    if lowering.failure:
        return
    kinds = {finding.kind for finding in analyse(original, lowering, 60)}
    assert Kind.UNPROVED not in kinds
    # Running these would corrupt the test process, or show whatever was on the stack.
    if kinds & {Kind.OUT_OF_BOUNDS, Kind.UNWRITTEN_READ}:
        return
    random = np.random.default_rng(0)
    a, b = (random.uniform(1, 2, shape).astype("float32") for shape in ((7, 6), (6, 8)))
    product = a @ b
    is_right = np.allclose(run(sch.mod["main"], (a, b)), product[:-1] + product[1:] * 2)
    assert is_right == (not kinds)
