"""Correct twin of vectorize_wide_opencl: 4 lanes.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((8, 32), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
sch.bind(i, "threadIdx.x")
_, j = sch.split(j, [None, 4])
sch.vectorize(j)
target = {"kind": "opencl"}
