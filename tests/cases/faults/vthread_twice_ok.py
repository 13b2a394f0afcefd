"""Correct twin of vthread_twice: two different virtual thread axes.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
vi, ti = sch.split(i, [2, None])
vj, tj = sch.split(j, [2, None])
sch.reorder(vi, vj, ti, tj)
sch.bind(vi, "vthread.x")
sch.bind(vj, "vthread.y")
sch.bind(ti, "threadIdx.y")
sch.bind(tj, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
