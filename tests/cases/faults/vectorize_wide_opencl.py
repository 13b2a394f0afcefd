"""Wrong: a float32 loop of extent 32 is vectorized, and OpenCL has no vector that wide.
Right answer: point at loop j, state the width 32, and offer to split by 4 and vectorize the inner loop."""

import tvm
from tvm import te

X = te.placeholder((8, 32), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
sch.bind(i, "threadIdx.x")
sch.vectorize(j)
target = {"kind": "opencl"}
