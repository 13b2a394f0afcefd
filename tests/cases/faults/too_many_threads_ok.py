"""Correct twin of too_many_threads: 256 threads per group.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((2048,), name="X")
Y = te.compute(X.shape, lambda i: X[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
bx, tx = sch.split(i, [None, 256])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
target = {"kind": "opencl"}
