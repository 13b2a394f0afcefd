"""A_local is computed at j_1 and shrunk to one element, then j_1 is vectorized; the buffer is not widened, so all lanes
share A_local[0].
Observed: wrong; oclgrind: 192/256 differ, 0 NaN; pocl: 192/256 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
jo, ji = sch.split(j, [None, 4])
cache = sch.cache_read(b_blk, 0, "local")
sch.compute_at(cache, ji)
sch.vectorize(ji)
target = {"kind": "opencl"}
