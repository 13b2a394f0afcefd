import json
import runpy

import numpy as np
import pytest
import tvm
from IPython.core.interactiveshell import InteractiveShell
from schedules import CASES, CHAIN, run_script
from tvm import relax

import tvm_explorer
from tvm_explorer.cli import main
from tvm_explorer.errors import ExplorerError

NETWORK = """
import numpy as np
import tvm
from tvm import relax

builder = relax.BlockBuilder()
x = relax.Var("x", relax.TensorType((tvm.tirx.Var("n", "int64"), 16), "float32"))
weight = relax.const(np.linspace(-1, 1, 256, dtype="float32").reshape(16, 16))
with builder.function("main", [x]):
    with builder.dataflow():
        y = x
        for _ in range(2):
            y = builder.emit(relax.op.nn.relu(relax.op.matmul(y, weight)))
        y = builder.emit_output(relax.op.nn.softmax(y))
    builder.emit_func_output(y)
mod = builder.get()
target = "opencl"
"""
LAYER = "fused_matmul_relu"


def values_of(module):
    machine = relax.VirtualMachine(tvm.compile(module, tvm.target.Target("llvm")), tvm.cpu())
    return machine["main"](tvm.runtime.tensor(np.eye(3, 16, dtype="float32"))).numpy()


@pytest.fixture
def network():
    return run_script(NETWORK)["mod"]


def test_a_relax_module_with_a_dynamic_batch_is_marked_scheduled_and_timed(network):
    widget = tvm_explorer.explore(network, "opencl")
    assert {(d.function, d.rule) for d in widget.diagnostics} == {
        (LAYER, "unbound-loop"),
        ("softmax", "unbound-loop"),
    }
    module = widget.schedule_all()
    assert [d for d in widget.diagnostics if d.severity == "error"] == []
    built = tvm.compile(module, tvm.target.Target("opencl", host="llvm"))
    assert f"{LAYER}_kernel" in built.mod.imports[0].imports[0].inspect_source()
    widget.benchmark_all(n=5)
    row = widget.frame().loc[LAYER]
    assert (row.shapes, row.calls) == ("n×16, 16×16 → n×16", 2)
    assert row.flops == 5 * (2 * 16 * 16 + 16) and row.median_s > 0
    widget.close()


def test_a_rows_steps_go_back_into_the_module_and_its_script(network):
    widget = tvm_explorer.explore(network, "llvm")
    layer = widget.select(LAYER)
    layer.split("k", 4)
    assert len(widget.children) == 2
    exported = run_script(widget.export())["mod"]
    for module in (widget.mod, exported):
        assert "k_1" in module[LAYER].script()
        np.testing.assert_allclose(values_of(module), values_of(network), rtol=1e-5)
    steps = layer.steps
    widget.schedule_all()
    assert layer.steps == steps and widget["softmax"].steps
    layer.undo()
    assert "k_1" not in widget.mod[LAYER].script()
    with pytest.raises(ExplorerError, match="no kernel called relu"):
        widget.select("relu")
    widget.close()


def test_the_command_line_reports_by_kernel_and_exports_the_model(tmp_path, capsys):
    path = tmp_path / "network.py"
    path.write_text(NETWORK)
    assert main(["check", str(path), "--format", "json"]) == 1
    found = json.loads(capsys.readouterr().out)["diagnostics"]
    assert {d["function"] for d in found} == {LAYER, "softmax"}
    assert main(["export", str(path), "--auto"]) == 0
    path.write_text(capsys.readouterr().out)
    assert main(["check", str(path)]) == 0
    defined = runpy.run_path(str(path))
    assert tvm.compile(defined["mod"], defined["target"])


def test_every_kernel_of_resnet_is_marked_and_then_clean():
    defined = runpy.run_path(str(CASES / "resnet50.py"))
    widget = tvm_explorer.explore(defined["mod"], defined["target"])
    frame = widget.frame()
    assert len(frame) == 28 and (frame.errors > 0).all()
    assert frame.calls[frame.index.str.contains("conv2d")].sum() == 53
    widget.schedule_all()
    assert [d for d in widget.diagnostics if d.severity != "hint"] == []
    widget.close()


def test_a_cell_with_several_classic_schedules_lists_them():
    shell = InteractiveShell.instance()
    shell.run_cell("%load_ext tvm_explorer")
    cell = CHAIN + "plain = te.create_schedule(Y.op)\ns = te.create_schedule(Y.op)\n"
    cell += "s[Mid].compute_inline()"
    pasted = "".join(f"  {line}\r\n" for line in cell.splitlines())
    widget = shell.run_cell(f"%%tvm_schedule --target llvm\n{pasted}", store_history=True).result
    assert [row.name for row in widget.table] == ["1: plain, line 6", "2: s, line 7"]
    assert [(step.primitive, step.line) for step in widget.steps] == [("compute_inline", 8)]
    widget.select("1: plain, line 6")
    assert widget.steps == ()
    assert not shell.run_cell("te.create_schedule").success
    widget.close()
    shell.reset()
    shell.extension_manager.loaded.clear()
