"""Wrong: X[i + 1] reads one element past the end of X when i is 63.
Right answer: point at that read of X in block Y, give index 64 against size 64, and offer a guard."""

import tvm
from tvm import te

X = te.placeholder((64,), name="X")
Y = te.compute((64,), lambda i: X[i + 1] - X[i], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
sch.bind(sch.get_loops(sch.get_sblock("Y"))[0], "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
