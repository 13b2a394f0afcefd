"""Correct twin of dtype_f64_metal: float32.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((64,), dtype="float32", name="X")
Y = te.compute(X.shape, lambda i: X[i] + X[i], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
sch.bind(i, "threadIdx.x")
target = {"kind": "metal"}
