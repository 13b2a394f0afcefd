"""Only the fill loop of A_shared is bound to threadIdx.x; block C has no threadIdx loop, so all 16 threads run C[i, j]
+= ... on the same global element.
Observed: racy; oclgrind: 0/256 differ, 0 NaN; pocl: 0/256 differ, 0 NaN; Read-write data race at global"""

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
cache = sch.cache_read(c_blk, 0, "shared")
sch.compute_at(cache, i)
sch.bind(sch.get_loops(cache)[-1], "threadIdx.x")
target = {"kind": "opencl"}
