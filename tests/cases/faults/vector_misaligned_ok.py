"""Once a fault, correct in TVM 0.27: a vectorized load starts at an odd offset.
Right answer: report no error."""

import tvm
from tvm import te

X = te.placeholder((9,), name="X")
Y = te.compute((8,), lambda i: X[i + 1], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
tx, lanes = sch.split(sch.get_loops(sch.get_sblock("Y"))[0], [None, 2])
sch.bind(tx, "threadIdx.x")
sch.vectorize(lanes)
target = {"kind": "cuda", "arch": "sm_80"}
