import kernels
import pytest
import tvm
import tvm_ffi
from support import require
from tvm import te

from tvm_explorer.diagnostics.case import Cases
from tvm_explorer.errors import ExplorerError
from tvm_explorer.inputs.objects import programs_of
from tvm_explorer.runners import devices
from tvm_explorer.runners.measure import measure, required_sizes
from tvm_explorer.targets import CATALOG, parse_target
from tvm_explorer.tuning.automatic import auto_steps, dlight_schedules, first_error


def case_of(tensors, target):
    return Cases(programs_of(tensors, None)[0]).get((), parse_target(target))


def automatic(tensors, target):
    case = case_of(tensors, target)
    return case.with_steps(auto_steps(case))


@pytest.mark.parametrize("target", ["opencl", "llvm"])
@pytest.mark.parametrize(
    "make",
    [
        kernels.conv2d,
        kernels.softmax,
        kernels.total,
        kernels.stencils,
        lambda: kernels.matmul(te.var("n"), 40),
    ],
)
def test_it_gives_right_values(make, target):
    require(devices.availability(target).device, "needs an OpenCL device")
    case = automatic(make(), target)
    sizes = dict.fromkeys(required_sizes(case.replay.reference), 37)
    measured = measure(case.replay.reference, case.lowering, case.target, sizes, print, None, 0)
    assert first_error(case) is None and measured.correct, measured.note


@pytest.mark.parametrize("target", {it.group: it.value for it in reversed(CATALOG)}.values())
def test_every_family_of_targets_gets_a_schedule(target):
    case = automatic(kernels.matmul(128, 128, "float16"), target)
    assert case.steps and first_error(case) is None


def test_the_steps_lead_to_dlights_own_schedule_and_keep_the_names():
    case = case_of(kernels.softmax(), "a100")
    steps = auto_steps(case)
    theirs = next(dlight_schedules(case)).mod["main"]
    assert tvm_ffi.structural_equal(case.with_steps(steps).nest.func, theirs)
    assert "transform_block_layout" not in {step.primitive for step in steps}
    assert auto_steps(case.with_steps(steps)) == steps


def test_a_faulty_dlight_schedule_is_passed_over():
    case = automatic(kernels.matmul(), "opencl -max_num_threads=16")
    assert first_error(case) is None and case.launch_loops


def test_a_keyword_is_renamed_first():
    x = te.placeholder((8, 8), name="X")
    k = te.reduce_axis((0, 8), "kernel")
    y = te.compute((8,), lambda i: te.sum(x[i, k], axis=k), name="Y")
    case = case_of([x, y], "opencl")
    assert first_error(case.with_steps(auto_steps(case, with_dlight=False))) is None


def test_it_says_when_nothing_can_be_right():
    with pytest.raises(ExplorerError, match=r"No automatic schedule.*float64"):
        automatic(kernels.add_one(dtype="float64"), "metal")


def test_the_explorer_moves_there_and_can_undo():
    explorer = kernels.opened(kernels.add_one(), "a100")
    explorer.split("i", 2)
    explorer.auto_schedule()
    assert explorer.label == "automatic" and tvm.tirx.build(explorer.mod, "opencl")
    explorer.undo()
    assert [step.label for step in explorer.steps] == ["split i ×2"]
