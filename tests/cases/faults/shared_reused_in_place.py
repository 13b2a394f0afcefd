"""StorageRewrite folds B_shared onto A_shared; block B has no threadIdx loop, so all 16 threads run A_shared[j] =
A_shared[j] * 2 in place.
Observed: wrong; oclgrind: 256/256 differ, 0 NaN; pocl: 256/256 differ, 0 NaN; Read-write data race at local; Write-
write data race at local"""

import tvm
from tvm import te

A = te.placeholder((16, 16), name="A")
B = te.compute((16, 16), lambda i, j: A[i, j] * 2.0, name="B")
C = te.compute((16, 16), lambda i, j: B[i, j] + 1.0, name="C")
D = te.compute((16, 16), lambda i, j: C[i, j] * B[i, j], name="D")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, D]))
b_blk = sch.get_sblock("B")
bi, bj = sch.get_loops(b_blk)
c_blk = sch.get_sblock("C")
ci, cj = sch.get_loops(c_blk)
d_blk = sch.get_sblock("D")
i, j = sch.get_loops(d_blk)
sch.compute_inline(c_blk)
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
sch.compute_at(b_blk, i)
sch.set_scope(b_blk, 0, "shared")
cache = sch.cache_read(b_blk, 0, "shared")
sch.compute_at(cache, i)
target = {"kind": "opencl"}
