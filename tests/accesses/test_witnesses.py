"""Each kind of fault is found, and named in the user's words; its right twin is proved."""

import re
from pathlib import Path

import pytest

from tvm_explorer.diagnostics.accesses import Kind

FAULTS = Path(__file__).parent.parent / "cases" / "faults"
CUDA = {"kind": "cuda", "arch": "sm_80"}

EXPECTED = {
    "allreduce_scratch_on_host": (Kind.RACE, r"thread \d+ reads slot 0 of B's reduction scratch"),
    "allreduce_tail_unguarded": (Kind.OUT_OF_BOUNDS, r"writes B\[1[345]\], outside its shape"),
    "allreduce_under_vectorize": (Kind.OVERWRITTEN_VALUE, r"C\[\d+, \d+\] is computed from B\["),
    "axis_bound_twice": (Kind.UNWRITTEN_OUTPUT, r"B\[\d+, \d+\] is never written"),
    "cache_at_padding_out_of_bounds": (Kind.OUT_OF_BOUNDS, r"at slot -\d+ of the 1 that it has"),
    "compute_at_vector_loop": (Kind.OVERWRITTEN_VALUE, r"with n = \d+, "),
    "decompose_after_reduce_bind": (Kind.RACE, r"reads B\[\d+\] while thread \d+ writes it"),
    "global_recomputed_by_blocks": (
        Kind.RACE,
        r"block \d+ reads B\[\d+\] while block \d+ writes it",
    ),
    "int32_index_overflow": (Kind.INDEX_OVERFLOW, "4295032832 elements"),
    "local_across_threads": (Kind.UNWRITTEN_READ, r"which only thread \d+ wrote"),
    "local_read_across_threads": (
        Kind.UNWRITTEN_READ,
        r"\[\d, (\d+)\], which only thread \1 wrote",
    ),
    "out_of_bounds_read": (
        Kind.OUT_OF_BOUNDS,
        r"thread 63 reads X\[64\], outside its shape \(64,\)",
    ),
    "reverse_compute_at_ignores_guard": (Kind.RACE, "writes another value to it"),
    "rfactor_drops_tail_guard": (Kind.OUT_OF_BOUNDS, r"block 3 writes B\[1[345]\]"),
    "shared_across_blocks": (Kind.UNWRITTEN_READ, r"which only block \(\d+, \d+\) wrote"),
    "shared_reused_in_place": (Kind.RACE, r"writes B_shared\[\d+, \d+\] in the same slot"),
    "vectorize_over_cache": (Kind.OVERWRITTEN_VALUE, r"but its slot holds A_local\[\d+, \d+\]"),
    "vthread_on_producer_only": (Kind.UNWRITTEN_READ, "which this block never wrote"),
    "vthread_twice": (Kind.UNWRITTEN_OUTPUT, "is never written"),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fault_has_a_witness_and_its_twin_is_clean(script, name):
    kind, witness = EXPECTED[name]
    first = script((FAULTS / f"{name}.py").read_text()).findings()[0]
    assert first.kind is kind
    assert re.search(witness, first.witness), first.witness
    assert first.stage is not None and first.buffer
    assert script((FAULTS / f"{name}_ok.py").read_text()).findings() == []


def by_hand(body, signature='X: T.Buffer((64,), "float32"), Y: T.Buffer((64,), "float32")'):
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    return f"@T.prim_func(s_tir=True)\ndef f({signature}):\n{lines}sch = tvm.s_tir.Schedule(f)"


EXCHANGE = by_hand("""
S = T.sblock_alloc_buffer((64,), scope="shared.dyn")
for t in T.thread_binding(64, thread="threadIdx.x"):
    S[t] = X[t]
    Y[t] = S[63 - t]
""")


def test_a_barrier_that_the_code_generator_drops(script):
    assert script(EXCHANGE, CUDA).findings() == []
    assert [each.kind for each in script(EXCHANGE, "opencl").findings()] == [Kind.MISSING_BARRIER]


def test_a_barrier_orders_global_memory_only_on_cuda(script):
    source = by_hand("""
for t in T.thread_binding(32, thread="threadIdx.x"):
    Y[t] = X[t]
    T.tvm_storage_sync("shared")
    Y[t + 32] = Y[31 - t]
""")
    assert script(source, CUDA).findings() == []
    assert script(source, "opencl").findings()[0].kind is Kind.RACE


def test_a_barrier_that_some_threads_skip(script):
    source = by_hand("""
for t in T.thread_binding(64, thread="threadIdx.x"):
    Y[t] = X[t]
    if t < 48:
        T.tvm_storage_sync("shared")
""")
    (finding,) = script(source, CUDA).findings()
    assert (finding.kind, finding.axes) == (Kind.DIVERGENT_BARRIER, ("threadIdx.x",))


def test_a_vector_store_at_an_odd_offset(script):
    source = by_hand("""
for t in T.thread_binding(15, thread="threadIdx.x"):
    for lane in T.vectorized(4):
        Y[t * 4 + lane + 1] = X[t * 4 + lane]
""")
    assert [each.kind for each in script(source, CUDA).findings()] == [Kind.MISALIGNED_VECTOR]
    assert script(source, "opencl").findings() == []


def test_a_parallel_loop_that_carries_a_value(script):
    source = by_hand("for i in T.parallel(63):\n    Y[i + 1] = Y[i] + X[i]")
    (finding,) = script(source, "llvm").findings()
    assert finding.kind is Kind.RACE
    assert "iteration" in finding.witness


def test_an_index_beyond_int32(script):
    source = by_hand(
        """
for b in T.thread_binding(65536, thread="blockIdx.x"):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        Y[b, t] = X[(b * 65536 + t) % 63]
""",
        'X: T.Buffer((64,), "float32"), Y: T.Buffer((65536, 64), "float32")',
    )
    assert script(source, CUDA).findings()[0].kind is Kind.INDEX_OVERFLOW


def test_a_term_that_is_taken_twice(script):
    source = """
X = te.placeholder((4, 12), name="X")
k = te.reduce_axis((0, 12), "k")
Y = te.compute((4,), lambda i: te.sum(X[i, k], axis=k), name="Y")
tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
""" + by_hand(
        """
for i in range(4):
    Y[i] = T.float32(0)
    for outer, inner in T.grid(2, WIDTH):
        Y[i] += X[i, outer * STEP + inner]
""",
        'X: T.Buffer((4, 12), "float32"), Y: T.Buffer((4,), "float32")',
    )

    def witnesses(width, step):
        text = source.replace("WIDTH", str(width)).replace("STEP", str(step))
        return [(each.kind, each.witness) for each in script(text, "llvm").findings()]

    assert witnesses(6, 6) == []
    ((kind, witness),) = witnesses(7, 5)
    assert kind is Kind.WRONG_ACCUMULATION and re.search(r"takes X\[\d, 5\] twice", witness)
    ((kind, witness),) = witnesses(5, 6)
    assert kind is Kind.WRONG_ACCUMULATION and re.search(r"leaves out X\[\d, 5\]", witness)


def test_bounds_that_depend_on_the_data_are_unproved(script):
    source = by_hand(
        "for i in range(64):\n    Y[i] = X[At[i]]",
        'X: T.Buffer((64,), "float32"), At: T.Buffer((64,), "int32"), Y: T.Buffer((64,))',
    )
    (finding,) = script(source, "llvm").findings()
    assert finding.kind is Kind.UNPROVED
    assert "X may be accessed out of bounds: that depends on the data" in finding.witness


def test_no_time_is_unproved(script):
    (finding,) = script(EXCHANGE, CUDA).findings(budget_s=0)
    assert finding.kind is Kind.UNPROVED


def test_a_call_that_is_not_modelled_is_unproved(script):
    source = by_hand('T.evaluate(T.call_extern("int32", "fill", Y.data, 64))')
    (finding,) = script(source, "llvm").findings()
    assert finding.kind is Kind.UNPROVED
    assert "call_extern is not modelled" in finding.witness


@pytest.mark.parametrize(
    "value", ["(X[i] * 4 + X[15 - i]) % 2", "te.max(te.max(X[i], 0), 1)", "X[i] + 1 - X[i] * 2"]
)
def test_what_tvm_simplifies_is_no_fault(script, value):
    source = f"""
X = te.placeholder((16,), "int32", name="X")
Y = te.compute((16,), lambda i: {value}, name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
"""
    assert {finding.kind for finding in script(source, "llvm").findings()} <= {Kind.UNPROVED}
