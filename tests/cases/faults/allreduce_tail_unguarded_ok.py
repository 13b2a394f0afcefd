"""The nearest right schedule to allreduce_tail_unguarded.py.
Observed: right; oclgrind: 0/13 differ, 0 NaN; pocl: 0/13 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((13, 21), name="A")
k = te.reduce_axis((0, 21), "k")
B = te.compute((13,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 1])
sch.bind(io, "blockIdx.x")
sch.bind(k, "threadIdx.x")
target = {"kind": "opencl"}
