"""Wrong: X and Y are float64, which Metal does not have.
Right answer: point at buffers X and Y, name the type and the target, and offer float32."""

import tvm
from tvm import te

X = te.placeholder((64,), dtype="float64", name="X")
Y = te.compute(X.shape, lambda i: X[i] + X[i], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
sch.bind(i, "threadIdx.x")
target = {"kind": "metal"}
