"""Nested loops j_0 and j_1 are both vectorized; the outer one survives VectorizeLoop.
Observed: build_error; tirx.StorageRewrite: InternalError: Check failed: (op->kind != ForKind::kVectorized) is false:
VectorizeLoop before LiftStorageAlloc"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
jo, ji = sch.split(j, [None, 4])
sch.vectorize(ji)
sch.vectorize(jo)
target = {"kind": "opencl"}
