"""Correct twin of compute_at_vector_loop: Mid is computed one loop further out.
Right answer: report no problem."""

import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((n,), name="X")
Mid = te.compute((n,), lambda i: X[i] + 1, name="Mid")
Y = te.compute((n,), lambda i: Mid[i] * 3, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
outer, lanes = sch.split(sch.get_loops(sch.get_sblock("Y"))[0], [None, 8])
sch.vectorize(lanes)
sch.compute_at(sch.get_sblock("Mid"), outer)
target = {"kind": "llvm"}
