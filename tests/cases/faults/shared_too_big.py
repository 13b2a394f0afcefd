"""Wrong: W is staged in shared memory outside loop k_0, so each block keeps all 256 KiB of it.
Right answer: point at buffer W_shared, give its size and the 48 KiB static limit, and offer compute_at k_0."""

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
sch.compute_at(copy, j)
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
