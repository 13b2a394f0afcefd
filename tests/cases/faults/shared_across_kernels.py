"""Wrong: X_shared is filled by one kernel and read by another, because the copy was bound but never moved with
compute_at.
Right answer: warn (values are right) at buffer X_shared that it spans two kernels and ends up in global memory; offer compute_at i_0."""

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
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
