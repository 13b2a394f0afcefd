"""Correct twin of vectorize_dropped: 2 divides 250.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((250,), name="X")
Y = te.compute(X.shape, lambda i: X[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
tx, lanes = sch.split(i, [None, 2])
sch.bind(tx, "threadIdx.x")
sch.vectorize(lanes)
target = {"kind": "cuda", "arch": "sm_80"}
