"""Wrong: 4 does not divide 250, so the bounds guard makes TVM emit scalar code for the vectorized loop.
Right answer: warn (values are right) at loop i_1 that vectorize has no effect; offer a factor that divides 250."""

import tvm
from tvm import te

X = te.placeholder((250,), name="X")
Y = te.compute(X.shape, lambda i: X[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
tx, lanes = sch.split(i, [None, 4])
sch.bind(tx, "threadIdx.x")
sch.vectorize(lanes)
target = {"kind": "cuda", "arch": "sm_80"}
