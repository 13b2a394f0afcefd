"""Correct twin of vectorize_reduction: rfactor makes the lanes independent.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Y"))
ko, ki = sch.split(k, [None, 8])
partial = sch.rfactor(ki, 1)
sch.vectorize(sch.get_loops(partial)[-1])
target = {"kind": "llvm"}
