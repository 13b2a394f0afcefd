"""The nearest right schedule to build_allreduce_not_last_block.py.
Observed: right; oclgrind: 0/256 differ, 0 NaN; pocl: 0/256 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((16, 8), name="A")
B = te.placeholder((8, 16), name="B")
k = te.reduce_axis((0, 8), "k")
C = te.compute((16, 16), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")
D = te.compute((16, 16), lambda i, j: te.max(C[i, j] - 2.0, 0.0), name="D")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B, D]))
c_blk = sch.get_sblock("C")
i, j, k = sch.get_loops(c_blk)
d_blk = sch.get_sblock("D")
x, y = sch.get_loops(d_blk)
sch.bind(i, "blockIdx.x")
sch.reverse_compute_at(d_blk, j)
sch.set_scope(c_blk, 0, "shared")
sch.bind(k, "threadIdx.x")
target = {"kind": "opencl"}
