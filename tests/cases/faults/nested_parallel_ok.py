"""Correct twin of nested_parallel: one fused parallel loop.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
sch.parallel(sch.fuse(i, j))
target = {"kind": "llvm"}
