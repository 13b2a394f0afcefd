"""The nearest right schedule to decompose_after_reduce_bind.py.
Observed: right; oclgrind: 0/16 differ, 0 NaN; pocl: 0/16 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((16, 32), name="A")
k = te.reduce_axis((0, 32), "k")
B = te.compute((16,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
sch.bind(k, "threadIdx.x")
target = {"kind": "opencl"}
