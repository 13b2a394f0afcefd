"""Wrong: parallel is asked for on reduction axis k.
Right answer: point at loop k, say that the threads would race on Y[i], and offer loop i or rfactor."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Y"))


def refused(sch):
    sch.parallel(k)


target = {"kind": "llvm"}
