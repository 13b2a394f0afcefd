"""Correct twin of shared_too_big: one 8 KiB slice of W at a time.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((4, 1024), name="X")
W = te.placeholder((1024, 64), name="W")
k = te.reduce_axis((0, 1024), name="k")
Y = te.compute((4, 64), lambda i, j: te.sum(X[i, k] * W[k, j], axis=k), name="Y")
func = te.create_prim_func([X, W, Y])
sch = tvm.s_tir.Schedule(func)
y = sch.get_sblock("Y")
i, j, k = sch.get_loops(y)
ko, ki = sch.split(k, [None, 32])
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
copy = sch.cache_read(y, 1, "shared")
sch.compute_at(copy, ko)
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
