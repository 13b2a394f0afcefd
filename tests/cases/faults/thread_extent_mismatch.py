"""Wrong: one kernel binds threadIdx.x with extent 64 (block Y) and with extent 32 (the copy into X_shared).
Right answer: point at both loops, give both extents, and offer to split the copy by 64."""

import tvm
from tvm import te

X = te.placeholder((256,), name="X")
Y = te.compute((256,), lambda i: X[255 - i] + 1, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
y = sch.get_sblock("Y")
bx, tx = sch.split(sch.get_loops(y)[0], [None, 64])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
copy = sch.cache_read(y, 0, "shared")
sch.compute_at(copy, bx)
_, lane = sch.split(sch.get_loops(copy)[-1], [None, 32])
sch.bind(lane, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
