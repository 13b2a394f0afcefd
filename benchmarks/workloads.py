"""The scheduled kernels that the benchmarks time. Each is a script, as a user would write it."""

from dataclasses import dataclass

TARGET = "opencl"


@dataclass(frozen=True)
class Workload:
    name: str
    source: str
    """Defines `sch`. `tvm`, `te` and `topi` are taken as imported."""
    stage: str
    loop: str
    """A serial loop of `stage` that can still be split by 2."""


_MATMUL = """\
A = te.placeholder((1024, 1024), name="A")
B = te.placeholder((1024, 1024), name="B")
k = te.reduce_axis((0, 1024), "k")
C = te.compute((1024, 1024), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B, C]))
c = sch.get_sblock("C")
i, j, k = sch.get_loops(c)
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
"""

_CONV2D = """\
X = te.placeholder((1, 64, 56, 56), name="X")
W = te.placeholder((64, 64, 3, 3), name="W")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, W, topi.nn.conv2d(X, W, 1, 1, 1)]))
conv = sch.get_sblock("conv2d_nchw")
sch.compute_inline(sch.get_sblock("pad_temp"))
n, f, y, x, rc, ry, rx = sch.get_loops(conv)
bf, tf = sch.split(f, [None, 16])
bx, tx = sch.split(x, [None, 8])
rco, rci = sch.split(rc, [None, 8])
sch.reorder(bf, y, bx, tf, tx)
sch.bind(sch.fuse(n, bf, y, bx), "blockIdx.x")
sch.bind(tf, "threadIdx.y")
sch.bind(tx, "threadIdx.x")
sch.reverse_compute_at(sch.cache_write(conv, 0, "local"), tx)
tile = sch.cache_read(conv, 1, "shared")
sch.compute_at(tile, rco)
_, wy, wx = sch.split(sch.fuse(*sch.get_loops(tile)[4:]), [None, 16, 8])
sch.bind(wy, "threadIdx.y")
sch.bind(wx, "threadIdx.x")
"""

_GRAPH = """\
X = te.placeholder((256, 1024), name="X")
stages = [X]
for number in range(30):
    a, b = stages[-1], stages[max(number - 2, 0)]
    stages.append(te.compute(X.shape, lambda i, j: a[i, j] * 0.5 + b[i, j], name=f"S{number}"))
sch = tvm.s_tir.Schedule(te.create_prim_func([X, stages[-1]]))
for number in range(30):
    i, j = sch.get_loops(sch.get_sblock(f"S{number}"))
    serial, thread = sch.split(j, [None, 128])
    sch.bind(i, "blockIdx.x")
    sch.bind(thread, "threadIdx.x")
"""

WORKLOADS = (
    Workload("tiled matmul", _MATMUL, "C", "k_1"),
    Workload("conv2d", _CONV2D, "conv2d_nchw", "rc_1"),
    Workload("30-stage graph", _GRAPH, "S2", "j_0"),
)
