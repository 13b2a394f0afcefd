"""Wrong: the fused loop has 2**32 + 65536 iterations; with int32 shapes its extent wraps to 65536, one row.
Right answer: point at the fused loop and offer int64 shapes."""

import tvm
from tvm import te

shape = (65537, 65536)
X = te.placeholder(shape, dtype="int8", name="X")
Y = te.compute(shape, lambda i, j: X[i, j], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
bx, tx = sch.split(sch.fuse(*sch.get_loops(sch.get_sblock("Y"))), [None, 256])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
