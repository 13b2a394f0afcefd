"""Once a fault, correct in TVM 0.27: a shape variable is passed after the buffer that uses it.
Right answer: report no error."""

import tvm
from tvm import te

n, step = te.var("n"), te.var("step")
X = te.placeholder((4, n), name="X")
Y = te.compute((4, n // step), lambda i, j: X[i, j * step], name="Y")
func = te.create_prim_func([X, Y, step])
sch = tvm.s_tir.Schedule(func)
target = {"kind": "llvm"}
