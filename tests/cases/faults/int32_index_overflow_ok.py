"""Correct twin of int32_index_overflow: int64 shapes.
Right answer: report no problem."""

import tvm
from tvm import te

shape = (tvm.tirx.const(65537, "int64"), tvm.tirx.const(65536, "int64"))
X = te.placeholder(shape, dtype="int8", name="X")
Y = te.compute(shape, lambda i, j: X[i, j], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
bx, tx = sch.split(sch.fuse(*sch.get_loops(sch.get_sblock("Y"))), [None, 256])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
