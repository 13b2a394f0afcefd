"""Correct twin of out_of_bounds_read: the read is guarded.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((64,), name="X")
Y = te.compute((64,), lambda i: te.if_then_else(i < 63, X[i + 1], 0.0) - X[i], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
sch.bind(sch.get_loops(sch.get_sblock("Y"))[0], "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
