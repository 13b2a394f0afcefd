"""A_local is private to a thread, but its fill loop is bound to threadIdx.x: each thread writes one element and reads
all 16.
Observed: wrong; oclgrind: 256/256 differ, 0 NaN; pocl: 256/256 differ, 32 NaN; Uninitialized value"""

import tvm
from tvm import te

A = te.placeholder((16, 16), name="A")
B = te.placeholder((16, 16), name="B")
k = te.reduce_axis((0, 16), "k")
C = te.compute((16, 16), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B, C]))
c_blk = sch.get_sblock("C")
i, j, k = sch.get_loops(c_blk)
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
cache = sch.cache_read(c_blk, 0, "local")
sch.compute_at(cache, i)
sch.bind(sch.get_loops(cache)[-1], "threadIdx.x")
target = {"kind": "opencl"}
