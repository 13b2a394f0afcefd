"""The nearest right schedule to shared_across_blocks.py.
Observed: right; oclgrind: 0/256 differ, 0 NaN; pocl: 0/256 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
sch.bind(i, "blockIdx.x")
cache = sch.cache_read(b_blk, 0, "shared")
sch.compute_at(cache, i)
sch.bind(sch.get_loops(cache)[-1], "threadIdx.x")
target = {"kind": "opencl"}
