"""Wrong: parallel loop j sits inside parallel loop i.
Right answer: point at loop j and offer to fuse the two or to drop the inner one."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
sch.parallel(i)
sch.parallel(j)
target = {"kind": "llvm"}
