"""Schedules far too large to run are proved, or refuted, without trying their elements."""

import time

import pytest

from tvm_explorer.diagnostics.accesses import Kind

CUDA = {"kind": "cuda", "arch": "sm_80"}

MATMUL = """
A = te.placeholder((n, 4096), name="A")
B = te.placeholder((4096, 4096), name="B")
k = te.reduce_axis((0, 4096), "k")
C = te.compute((n, 4096), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B, C]))
c = sch.get_sblock("C")
i, j, k = sch.get_loops(c)
"""
TILED = f"""n = 4096{MATMUL}
by, ty, yi = sch.split(i, [None, 16, 4])
bx, tx, xi = sch.split(j, [None, 16, 4])
ko, ki = sch.split(k, [None, 16])
sch.reorder(by, bx, ty, tx, ko, ki, yi, xi)
sch.bind(by, "blockIdx.y")
sch.bind(bx, "blockIdx.x")
sch.bind(ty, "threadIdx.y")
sch.bind(tx, "threadIdx.x")
sch.reverse_compute_at(sch.cache_write(c, 0, "local"), tx)
for operand in (0, 1):
    tile = sch.cache_read(c, operand, "shared")
    sch.compute_at(tile, ko)
    _, y, x = sch.split(sch.fuse(*sch.get_loops(tile)[-2:]), [None, 16, 16])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
sch.decompose_reduction(c, ko)
"""
ROWS = """
A = te.placeholder((n, m), name="A")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, topi.{reduction}(A, 1)]))
stages = sch.get_child_blocks(sch.get_sblock("root"))
i, k = sch.get_loops(stages[0])
block, row = sch.split(i, [None, {rows}])
sch.bind(block, "blockIdx.x")
sch.bind(row, "threadIdx.y")
sch.bind(sch.split(k, [None, {threads}])[1], "threadIdx.x")
for stage in stages[1:]:
    sch.bind(sch.get_loops(stage)[0], "blockIdx.x")
"""
FIXED, SYMBOLIC = "n, m = 12000, 5000", 'n, m = te.var("n"), te.var("m")'


def pipelined(stage):
    return f"""{TILED}
sch.annotate(ko, "software_pipeline_stage", [0, 0, {stage}])
sch.annotate(ko, "software_pipeline_order", [0, 1, 2])
"""


RIGHT = {
    "unrolled": f"{TILED}sch.unroll(ki)\nsch.unroll(yi)\nsch.unroll(xi)",
    "double buffer": pipelined(1),
    "four-stage pipeline": pipelined(3),
    "warp shuffles": FIXED + ROWS.format(reduction="sum", rows=4, threads=64),
    "odd block": FIXED + ROWS.format(reduction="max", rows=3, threads=20),
    "argmax": FIXED + ROWS.format(reduction="argmax", rows=2, threads=32),
    "symbolic rows": SYMBOLIC + ROWS.format(reduction="sum", rows=1, threads=32),
    "symbolic parts": f"""n = te.var("n"){MATMUL}
sch.bind(sch.split(i, [8, None])[0], "blockIdx.x")
sch.bind(sch.split(j, [None, 64])[1], "threadIdx.x")
""",
    "padded": f"""n = 1000{MATMUL}
sch.pad_einsum(c, [32, 1, 1000])
for stage in sch.get_child_blocks(sch.get_sblock("root")):
    sch.bind(sch.get_loops(stage)[0], "blockIdx.x")
""",
    "clipped gather": """
A, At = te.placeholder((50000, 512), name="A"), te.placeholder((4096,), "int32", name="At")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, At, topi.take(A, At, axis=0, mode="clip")]))
for loop, axis in zip(sch.get_loops("T_take"), ["blockIdx.x", "threadIdx.x"]):
    sch.bind(loop, axis)
""",
}


@pytest.mark.parametrize("name", RIGHT)
def test_is_proved(script, name):
    assert script(RIGHT[name], CUDA).findings() == []


def test_a_fault_that_only_some_sizes_show(script):
    source = f"""n = te.var("n"){MATMUL}
block, row = sch.split(i, [None, 4])
partial = sch.rfactor(sch.split(k, [None, 4])[1], 0)
for stage in (partial, c):
    sch.bind(sch.get_loops(stage)[0], "blockIdx.x")
"""
    first = script(source, CUDA).findings()[0]
    assert first.kind is Kind.OUT_OF_BOUNDS
    assert first.witness.startswith("with n = ")


def test_the_budget_is_kept(script):
    case = script("""
A = te.placeholder((512, 200000), name="A")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, topi.cumsum(A, 1)]))
target = "llvm"
""")
    start = time.process_time()
    (finding,) = case.findings(budget_s=0.3)
    assert finding.kind is Kind.UNPROVED
    assert time.process_time() - start < 1
