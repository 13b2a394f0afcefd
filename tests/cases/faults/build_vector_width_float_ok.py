"""The nearest right schedule to build_vector_width_float.py.
Observed: right; oclgrind: 0/56 differ, 0 NaN; pocl: 0/56 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((4, 14), name="A")
B = te.compute((4, 14), lambda i, j: A[i, j] * 2.0, name="B")
C = te.compute((4, 14), lambda i, j: B[i, j] + 1.0, name="C")
D = te.compute((4, 14), lambda i, j: C[i, j] * B[i, j], name="D")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, D]))
b_blk = sch.get_sblock("B")
bi, bj = sch.get_loops(b_blk)
c_blk = sch.get_sblock("C")
ci, cj = sch.get_loops(c_blk)
d_blk = sch.get_sblock("D")
i, j = sch.get_loops(d_blk)
sch.compute_inline(b_blk)
sch.compute_inline(c_blk)
sch.bind(i, "blockIdx.x")
sch.vectorize(sch.split(j, [None, 2])[1])
target = {"kind": "opencl"}
