import runpy
import textwrap

import pytest
import tvm
from schedules import CASES

from tvm_explorer import explain
from tvm_explorer.diagnostics.known_errors import ADVICE, KNOWN
from tvm_explorer.diagnostics.rules import RULES

MISSING = "TVMError: [12:01:44] make_api.cc:162: Not all Vars are passed in api_args: "
PASTED = [
    (
        MISSING + " 'threadIdx.x'  does not appeared in api_args",
        "thread-variable-escapes",
        ("threadIdx.x",),
    ),
    (MISSING + " 'w'  'w_upper'  does not appear in api_args", "free-variable", ("w", "w_upper")),
    ("Not all Vars are passed in api_args", "free-variable", ()),
    (
        "variables [n, m] are used, but are not passed in as API arguments",
        "free-variable",
        ("n", "m"),
    ),
    ("op_util.cc:137: Check failed: is_zero(dom->min) == false:", "vthread-domain", ()),
    (
        "\x1b[31mRuntimeError\x1b[0m: Memory verification failed with the following errors:\n"
        "    Variable `T_add` is directly accessed by host memory (it is not contained in a thread"
        " environment or in the function arguments.\n  Did you forget to bind?",
        "unbound-loop",
        ("T_add",),
    ),
    (
        "OpenCL build error for device=0x7f3a\n<source>:1:83: error: expected ')'\n__kernel void"
        " f_kernel0(__global float* restrict data, __global float* restrict kernel, int n) {\n"
        "Compilation failed.",
        "reserved-name",
        ("kernel",),
    ),
    (
        "out[i] = ((__global float*)kernel)[0] * local[(int)j];\nCompilation failed",
        "reserved-name",
        ("kernel", "local"),
    ),
    (
        "error: function scope variable cannot be declared in global address space",
        "global-allocation",
        (),
    ),
    (
        "module 'tvm.te' has no attribute \u2018create_schedule\u2019",
        "no-equivalent",
        ("create_schedule",),
    ),
]
BUILD_ERRORS = {
    "faults/barrier_in_condition": ("barrier-in-condition",),
    "faults/build_allreduce_duplicated": ("cross-thread-reduction",),
    "faults/build_allreduce_index": ("cross-thread-reduction",),
    "faults/build_allreduce_not_innermost": ("cross-thread-reduction", "C"),
    "faults/build_allreduce_not_last_block": ("cross-thread-reduction",),
    "faults/build_nested_vectorize": ("nested-vectorize",),
    "faults/build_unroll_outside_kernel": ("thread-variable-escapes", "threadIdx_x"),
    "faults/build_var_used_before_def": ("cross-thread-reduction", "i_j_0_fused"),
    "faults/build_vector_width": ("vector-width", "int32x14"),
    "faults/build_vector_width_float": ("vector-width", "float32x14"),
    "faults/compute_at_backwards": ("refused-step", "Mean"),
    "faults/compute_at_other_consumer": ("refused-step",),
    "faults/dtype_f64_metal": ("unsupported-dtype", "float64"),
    "faults/global_alloc_in_kernel": ("global-allocation",),
    "faults/nested_parallel": ("nested-parallel",),
    "faults/parallel_after_decompose": ("refused-step",),
    "faults/parallel_reduction": ("refused-step", "Y"),
    "faults/reorder_duplicate": ("refused-step",),
    "faults/symbolic_local_size": ("symbolic-buffer-size",),
    "faults/tensorize_body_mismatch": ("refused-step",),
    "faults/vectorize_symbolic": ("symbolic-extent", "n"),
    "reports/free_vars": ("free-variable", "below", "above"),
    "reports/thread_var_escapes": ("thread-variable-escapes", "threadIdx_x"),
}


@pytest.mark.parametrize(("text", "rule", "names"), PASTED)
@pytest.mark.parametrize("width", [1000, 24])
def test_old_messages_however_they_are_wrapped(text, rule, names, width):
    found = explain(textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False))
    assert (found.rule, found.names) == (rule, names)
    assert "{names}" not in str(found)


@pytest.mark.parametrize(("name", "expected"), BUILD_ERRORS.items())
def test_the_messages_of_this_tvm(name, expected):
    defined = runpy.run_path(str(CASES / f"{name}.py"))
    with pytest.raises(Exception) as raised:
        defined.get("refused", id)(defined["sch"])
        tvm.tirx.build(defined["sch"].mod, target=defined["target"])
    found = explain(raised.value)
    assert found.rule == expected[0]
    assert set(expected[1:]) <= set(found.names)
    assert not found.advice.startswith("Run the script")


def test_a_model_is_told_of_the_default_pipeline():
    advice = explain("Memory verification failed ... Did you forget to bind?").advice
    assert "get_default_pipeline" in advice and "detach_params" in advice


@pytest.mark.parametrize(
    "text", ["", "NameError: global name 'scope' is null", "float x = 1\nCompilation failed"]
)
def test_other_text_is_not_guessed_at(text):
    assert explain(text).rule is None


def test_only_real_rules_are_named():
    assert {known.rule for known in KNOWN} | set(ADVICE) <= {rule.name for rule in RULES}
