"""Spatial loop i is fused with reduction loop k and bound to threadIdx.x; the all-reduce sums every row into B[0].
Observed: wrong; oclgrind: 8/8 differ, 7 NaN; pocl: 8/8 differ, 7 NaN; Read-write data race at global"""

import tvm
from tvm import te

A = te.placeholder((8, 16), name="A")
k = te.reduce_axis((0, 16), "k")
B = te.compute((8,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
sch.bind(sch.fuse(i, k), "threadIdx.x")
target = {"kind": "opencl"}
