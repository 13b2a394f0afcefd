import json
import subprocess
import sys
import time

import kernels
import numpy as np
import pytest
import tvm
from hypothesis import given
from hypothesis import strategies as st
from support import require
from tvm import te

from tvm_explorer import cli
from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer import backend
from tvm_explorer.explorer.bisection import culprits
from tvm_explorer.explorer.requests import handle
from tvm_explorer.explorer.sweeping import read_ranges

INTRINSIC = """
@T.prim_func(s_tir=True)
def main(X: T.Buffer(4, "float32", offset_factor=1), Y: T.Buffer(4, "float32", offset_factor=1)):
    with T.sblock("root"):
        T.reads(X[0:4])
        T.writes(Y[0:4])"""
ADDS_ONE = """
        for i in range(4):
            with T.sblock("Y"):
                v = T.axis.remap("S", [i])
                Y[v] = X[v] + T.float32(1)
"""
ONLY_COPIES = """
        T.evaluate(T.call_extern("int32", "memmove", Y.access_ptr("w"), X.access_ptr("r"), 16))
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def swept():
    require(any(it.device for it in backend.survey() if it.target == "opencl"), "needs OpenCL")
    explorer = kernels.opened(kernels.matmul(), "opencl")
    explorer.tile_on_grid("i", (8, 8))
    explorer.split("k", 8)
    explorer.cooperative_fetch("C", "A", "k_0")
    return explorer, explorer.sweep(i_1=[4, 64], j_1="4..8")


def test_a_sweep_moves_the_fetch_with_its_threads_and_refuses_what_cannot_launch(swept):
    _, table = swept
    assert table[["i_1", "j_1", "correct"]].to_numpy().tolist() == [
        [4, 4, True],
        [4, 8, True],
        [64, 4, True],
        [64, 8, False],
    ]
    assert table.threads.tolist()[:3] == [16, 32, 256] and "512" in table.note[3]
    assert table.device.isna()[3] and table.median_s.isna()[3]
    row = table.iloc[0]
    assert row.gflop_per_s == pytest.approx(2 * 64**3 / row.median_s / 1e9)
    assert row.gb_per_s == pytest.approx(3 * 4 * 64**2 / row.median_s / 1e9)


def test_a_result_restores_its_schedule_and_target(swept):
    explorer, table = swept
    explorer.set_target("metal")
    explorer.restore(table.index[1])
    assert (explorer.target, explorer.steps[0].label) == ("opencl", "split i ×4")
    with pytest.raises(ExplorerError, match="no result 9"):
        explorer.restore(9)


def test_each_plot_has_a_mark_for_each_result(swept):
    explorer, _ = swept
    assert explorer.plot("roofline").axes[0].get_ylabel() == "GFLOP/s"
    ceilings = explorer.benchmarks.ceilings["opencl"]
    assert ceilings.flops > 0 and ceilings.bandwidth > 0
    marks = {"history": 3, "roofline": 3, "sweep": 4}
    drawn = {kind: handle(explorer, "plot", {"kind": kind}) for kind in marks}
    assert {kind: svg.count('id="result-') for kind, svg in drawn.items()} == marks
    assert not any("<style" in svg for svg in drawn.values())


@pytest.mark.parametrize(
    ("given", "values"),
    [("4, 8 12", [4, 8, 12]), ("3..24", [3, 6, 12, 24]), ("2 .. 8+3", [2, 5, 8]), (4, [4])],
)
def test_ranges(given, values):
    assert read_ranges({"i_1": given}) == {"i_1": values}


@pytest.mark.parametrize("given", ["", "x", "8..4", "0..4", "1..9+0", [1.5], range(1, 10**9)])
def test_a_bad_range_is_refused(given):
    with pytest.raises(ExplorerError):
        read_ranges({"i_1": given})


def test_a_sweep_names_the_factors_that_there_are(swept):
    with pytest.raises(ExplorerError, match=r"no factor called i; try i_1, j_1"):
        swept[0].sweep(i=[2])


def test_a_job_in_the_background_can_be_cancelled_and_leaves_clicks_free():
    explorer = kernels.opened(kernels.add_one(), "llvm")
    explorer.split("i", 4)
    handle(explorer, "sweep", {"ranges": {"i_1": "1..1000+1"}, "sizes": {}})
    wait_until(lambda: explorer.benchmarks.results)
    explorer.vectorize("i_1")
    with pytest.raises(ExplorerError, match="Another job"):
        explorer.benchmark()
    handle(explorer, "cancel", {})
    wait_until(lambda: explorer.benchmarks.progress is None)
    assert len(explorer.benchmarks.results) < 1000 and explorer.state()["failure"] is None


def test_the_users_arrays_are_used_and_give_the_sizes():
    x = te.placeholder((te.var("n"),), name="X")
    explorer = kernels.opened([x, te.compute(x.shape, lambda i: te.log(x[i]), name="Y")], "llvm")
    result = explorer.benchmark(X=np.arange(1.0, 11.0))
    assert (result.correct, result.moved_bytes, result.note) == (True, 80, None)
    explorer.use_inputs(X=[1, -1])
    assert "NaN" in explorer.benchmark().note
    for wrong, words in [
        ({"X": np.ones(3), "n": 4}, r"shape \(4,\), not \(3,\)"),
        ({"Y": np.ones(2)}, "Y is an output"),
        ({"Z": np.ones(2)}, "no tensor called Z"),
        ({"X": ["a"]}, "cannot hold"),
    ]:
        with pytest.raises(ExplorerError, match=words):
            explorer.benchmark(**wrong)


def test_wrong_values_that_only_a_run_shows_are_traced_to_their_step():
    """The checker reads the lowered function, and cannot know what an external one does."""
    pair = [tvm.script.from_source(INTRINSIC + body) for body in (ADDS_ONE, ONLY_COPIES)]
    func = te.create_prim_func(kernels.add_one(64))
    tvm.s_tir.TensorIntrin.register("copies_instead", *pair, override=True)
    sch = tvm.s_tir.Schedule(func)
    outer, inner = sch.split(sch.get_loops("Y")[0], [None, 4])
    sch.tensorize(inner, "copies_instead")
    sch.unroll(sch.split(outer, [None, 2])[1])
    explorer = kernels.opened(sch, "llvm", func)
    spoilt = backend.RUNS.lane.start().pid
    result = explorer.benchmark()
    assert (result.correct, result.median_s, result.step) == (False, None, 1), result
    assert result.device and "step 2 (tensorize" in result.note
    assert backend.RUNS.lane.pid != spoilt


def test_an_error_of_the_checker_names_its_step_too():
    explorer = kernels.opened(kernels.add_one(4096), "a100")
    explorer.split("i", 2048)
    explorer.bind("i_0", "blockIdx.x")
    explorer.bind("i_1", "threadIdx.x")
    result = explorer.benchmark()
    assert (result.correct, result.device, result.step) == (False, None, 2)


@given(st.data(), st.integers(1, 40))
def test_bisection_brackets_the_first_wrong_step(data, count):
    culprit = data.draw(st.integers(0, count - 1))
    unknown = data.draw(st.sets(st.integers(1, count)))
    tried = []

    def run_first(steps):
        tried.append(steps)
        return "unknown" if steps in unknown else "wrong" if steps > culprit else "right"

    found = culprits(count, run_first)
    assert culprit in found and set(found[1:]) <= unknown and len(tried) == len(set(tried))


def test_the_browser_is_no_device_without_a_page():
    explorer = kernels.opened(kernels.add_one(), "browser")
    explorer.bind_to_grid("i")
    result = explorer.benchmark()
    assert result.correct is None and "only from the widget" in result.note


def test_bench_takes_arrays_and_scalars(tmp_path, capsys):
    (tmp_path / "scale.py").write_text(
        "from tvm import te\n"
        "X, a = te.placeholder((te.var('n'),), name='X'), te.var('a', 'float32')\n"
        "Y = te.compute(X.shape, lambda i: X[i] * a, name='Y')\n"
        "func = te.create_prim_func([X, a, Y])\n"
    )
    np.save(tmp_path / "x.npy", np.ones(100))
    options = ["--target=llvm", "--shape=a=0.5", f"--input=X={tmp_path / 'x.npy'}", "--format=json"]
    assert cli.main(["bench", str(tmp_path / "scale.py"), *options]) == 0
    row = json.loads(capsys.readouterr().out)
    assert row["gb_per_s"] == pytest.approx(800 / row["median_s"] / 1e9)


def test_doctor_finds_every_device_from_one_worker(capsys):
    assert cli.main(["doctor"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 7


def test_nothing_heavy_is_imported_before_it_is_needed():
    code = """
import sys, tvm_explorer.jupyter.widget, tvm_explorer.explorer.jobs
heavy = {"pandas", "matplotlib", "xgboost", "tvm_explorer.tuning.search"} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", code], check=True)
