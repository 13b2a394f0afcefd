"""Wrong: loop i_1 is listed twice in reorder.
Right answer: point at the repeated argument and suggest the loop that was left out, i_0."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
io, ii = sch.split(i, [None, 4])


def refused(sch):
    sch.reorder(ii, j, ii)


target = {"kind": "llvm"}
