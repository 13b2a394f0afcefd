"""The nearest right schedule to build_vector_width.py.
Observed: right; oclgrind: 0/112 differ, 0 NaN; pocl: 0/112 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((14, 8), name="A")
B = te.compute((8, 14), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
sch.vectorize(sch.split(j, [None, 2])[1])
target = {"kind": "opencl"}
