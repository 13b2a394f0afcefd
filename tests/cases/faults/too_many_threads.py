"""Wrong: a work-group of 512 threads on a target whose max_num_threads is 256.
Right answer: point at loop i_1, state 512 > 256, and offer a split by 256."""

import tvm
from tvm import te

X = te.placeholder((2048,), name="X")
Y = te.compute(X.shape, lambda i: X[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
bx, tx = sch.split(i, [None, 512])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
target = {"kind": "opencl"}
