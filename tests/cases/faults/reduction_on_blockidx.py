"""Wrong: reduction axis k is to be bound to blockIdx.x, and blocks cannot combine their sums.
Right answer: point at loop k and offer threadIdx.x, or rfactor into two kernels."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Y"))


def refused(sch):
    sch.bind(k, "blockIdx.x")


target = {"kind": "cuda", "arch": "sm_80"}
