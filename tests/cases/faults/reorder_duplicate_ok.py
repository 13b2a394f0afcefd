"""Correct twin of reorder_duplicate: each loop once.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
io, ii = sch.split(i, [None, 4])
sch.reorder(ii, j, io)
target = {"kind": "llvm"}
