"""The nearest right schedule to fused_spatial_reduce_bound.py.
Observed: right; oclgrind: 0/8 differ, 0 NaN; pocl: 0/8 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((8, 16), name="A")
k = te.reduce_axis((0, 16), "k")
B = te.compute((8,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
sch.bind(k, "threadIdx.x")
target = {"kind": "opencl"}
