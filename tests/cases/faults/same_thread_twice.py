"""Wrong: loops i and j of one block are both bound to threadIdx.x, so only the diagonal of Y is written.
Right answer: point at loop j, say that 240 of 256 elements are never written, and offer threadIdx.y."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
sch.bind(i, "threadIdx.x")
sch.bind(j, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
