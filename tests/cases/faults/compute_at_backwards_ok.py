"""Correct twin of compute_at_backwards: reverse_compute_at.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Sum = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Sum")
Mean = te.compute((32,), lambda i: Sum[i] / 64, name="Mean")
func = te.create_prim_func([X, Mean])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Sum"))
sch.reverse_compute_at(sch.get_sblock("Mean"), i)
target = {"kind": "llvm"}
