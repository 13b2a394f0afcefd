"""Wrong: vectorize is asked for on part of reduction axis k.
Right answer: point at loop k_1, say that its lanes would all update Y[i], and offer rfactor first."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Y"))
ko, ki = sch.split(k, [None, 8])


def refused(sch):
    sch.vectorize(ki)


target = {"kind": "llvm"}
