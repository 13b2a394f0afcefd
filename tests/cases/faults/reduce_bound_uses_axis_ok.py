"""Once a fault, correct in TVM 0.27: a reduction bound depends on an output axis.
Right answer: report no error."""

import tvm
from tvm import te

X = te.placeholder((16,), name="X")


def tail_sum(i):
    k = te.reduce_axis((i, 16), name="k")
    return te.sum(X[k], axis=k)


Y = te.compute((16,), tail_sum, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
target = {"kind": "llvm"}
