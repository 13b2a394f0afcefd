"""Correct twin of symbolic_local_size: 32 elements at a time.
Right answer: report no problem."""

import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((32, n), name="X")
k = te.reduce_axis((0, n), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
y = sch.get_sblock("Y")
i, k = sch.get_loops(y)
sch.bind(i, "threadIdx.x")
copy = sch.cache_read(y, 0, "local")
ko, ki = sch.split(k, [None, 32])
sch.compute_at(copy, ko)
target = {"kind": "cuda", "arch": "sm_80"}
