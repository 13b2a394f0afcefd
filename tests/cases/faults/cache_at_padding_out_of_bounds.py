"""Two chained caches of A are computed inside padded block P's px loop; at the border the compacted A_local index goes
negative.
Observed: racy; oclgrind: 0/64 differ, 0 NaN; pocl: 0/64 differ, 0 NaN; Index exceeds static array; Invalid read at
private; Invalid write at private"""

import tvm
from tvm import te

A = te.placeholder((2, 4, 4), name="A")
W = te.placeholder((4, 2, 3, 3), name="W")
P = te.compute(
    (2, 4 + 2, 4 + 2),
    lambda c, y, x: tvm.tirx.if_then_else(
        tvm.tirx.all(y >= 1, y <= 4, x >= 1, x <= 4), A[c, y - 1, x - 1], 0.0
    ),
    name="P",
)
rc, ry, rx = (
    te.reduce_axis((0, 2), "rc"),
    te.reduce_axis((0, 3), "ry"),
    te.reduce_axis((0, 3), "rx"),
)
C = te.compute(
    (4, 4, 4),
    lambda f, y, x: te.sum(P[rc, y + ry, x + rx] * W[f, rc, ry, rx], axis=[rc, ry, rx]),
    name="C",
)
sch = tvm.s_tir.Schedule(te.create_prim_func([A, W, C]))
p_blk = sch.get_sblock("P")
c, py, px = sch.get_loops(p_blk)
c_blk = sch.get_sblock("C")
f, y, x, rc, ry, rx = sch.get_loops(c_blk)
sch.bind(f, "blockIdx.x")
cache = sch.cache_read(p_blk, 0, "local")
sch.compute_at(cache, px)
sch.cache_read(p_blk, 0, "local")
sch.bind(c, "threadIdx.x")
target = {"kind": "opencl"}
