"""Once a fault, correct in TVM 0.27: a cached output is written back inside part of the reduction.
Right answer: report no error."""

import tvm
from tvm import te

X = te.placeholder((8, 8, 8), name="X")
k = te.reduce_axis((0, 8), name="k")
Y = te.compute((8, 8), lambda i, j: te.sum(X[i, j, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
y = sch.get_sblock("Y")
i, j, k = sch.get_loops(y)
ko, ki = sch.split(k, [2, 4])
sch.reorder(ko, j)
sch.reverse_compute_at(sch.cache_write(y, 0, "local"), j)
target = {"kind": "llvm"}
