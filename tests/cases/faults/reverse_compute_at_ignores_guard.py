"""i_1 (4) is split by 3, and the write-back placed under it lacks the guard i_1_0 * 3 + i_1_1 < 4, so it stores stale
B_local over the next tile's rows.
Observed: racy; oclgrind: 0/256 differ, 0 NaN; pocl: 0/256 differ, 0 NaN; Write-write data race at global"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 4])
sch.bind(io, "blockIdx.x")
iio, iii = sch.split(ii, [None, 3])
wb = sch.cache_write(b_blk, 0, "local")
sch.reverse_compute_at(wb, iii)
target = {"kind": "opencl"}
