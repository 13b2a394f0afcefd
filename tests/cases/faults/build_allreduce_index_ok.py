"""The nearest right schedule to build_allreduce_index.py.
Observed: right; oclgrind: 0/8 differ, 0 NaN; pocl: 0/8 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((8, 64), name="A")
k = te.reduce_axis((0, 64), "k")
B = te.compute((8,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 8])
sch.bind(ii, "threadIdx.x")
sch.bind(k, "threadIdx.y")
wb = sch.cache_write(b_blk, 0, "local")
sch.reverse_compute_at(wb, ii)
target = {"kind": "opencl"}
