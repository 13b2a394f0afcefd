"""Wrong: the vectorized loop has the symbolic extent n.
Right answer: point at loop i, say that vectorize needs a constant extent, and offer split + loop_partition or a
fixed shape."""

import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((n,), name="X")
Y = te.compute(X.shape, lambda i: X[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
sch.vectorize(sch.get_loops(sch.get_sblock("Y"))[-1])
target = {"kind": "llvm"}
