"""Correct twin of shared_across_kernels: the copy is inside the block loop.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((256,), name="X")
Y = te.compute((256,), lambda i: X[255 - i] + 1, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
y = sch.get_sblock("Y")
bx, tx = sch.split(sch.get_loops(y)[0], [None, 64])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
copy = sch.cache_read(y, 0, "shared")
sch.compute_at(copy, bx)
sch.bind(sch.get_loops(copy)[-1], "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
