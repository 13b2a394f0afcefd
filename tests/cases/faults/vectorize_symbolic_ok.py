"""Correct twin of vectorize_symbolic: the vectorized loop has extent 4.
Right answer: report no problem."""

import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((n, 4), name="X")
Y = te.compute(X.shape, lambda r, i: X[r, i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
sch.vectorize(sch.get_loops(sch.get_sblock("Y"))[-1])
target = {"kind": "llvm"}
