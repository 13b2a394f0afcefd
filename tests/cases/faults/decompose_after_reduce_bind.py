"""Reduction loop k is bound to threadIdx.x and decompose_reduction then removes the init, so no all-reduce is generated
and the threads race on B[i] += ...
Observed: wrong; oclgrind: 16/16 differ, 0 NaN; pocl: 16/16 differ, 0 NaN; Read-write data race at global"""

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
sch.decompose_reduction(b_blk, k)
target = {"kind": "opencl"}
