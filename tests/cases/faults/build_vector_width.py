"""Loop j has 14 iterations and is vectorized; OpenCL has only widths 2, 3, 4, 8 and 16.
Observed: build_error; after sequential: InternalError: Cannot convert type int32x14 to OpenCL type"""

import tvm
from tvm import te

A = te.placeholder((14, 8), name="A")
B = te.compute((8, 14), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
sch.vectorize(j)
target = {"kind": "opencl"}
