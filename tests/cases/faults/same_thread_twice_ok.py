"""Correct twin of same_thread_twice: the two loops use different thread axes.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
sch.bind(i, "threadIdx.x")
sch.bind(j, "threadIdx.y")
target = {"kind": "cuda", "arch": "sm_80"}
