"""The nearest right schedule to chained_cache_covers_all_threads.py.
Observed: right; oclgrind: 0/256 differ, 0 NaN; pocl: 0/256 differ, 0 NaN"""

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
wb = sch.cache_write(c_blk, 0, "shared")
sch.reverse_compute_at(wb, j)
target = {"kind": "opencl"}
