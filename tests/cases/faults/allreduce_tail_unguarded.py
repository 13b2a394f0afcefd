"""i (13) is split by 4 and k is bound to threadIdx.x; the all-reduce write-back loses the tail guard and writes
B[13..15].
Observed: racy; oclgrind: 0/13 differ, 0 NaN; pocl: 0/13 differ, 0 NaN; Invalid write at global"""

import tvm
from tvm import te

A = te.placeholder((13, 21), name="A")
k = te.reduce_axis((0, 21), "k")
B = te.compute((13,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 4])
sch.bind(io, "blockIdx.x")
sch.bind(k, "threadIdx.x")
target = {"kind": "opencl"}
