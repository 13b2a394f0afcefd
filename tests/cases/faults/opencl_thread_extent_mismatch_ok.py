"""The nearest right schedule to thread_extent_mismatch.py.
Observed: right; oclgrind: 0/64 differ, 0 NaN; pocl: 0/64 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((64 + 4,), name="A")
B = te.compute((64 + 2,), lambda i: A[i] + A[i + 1] + A[i + 2], name="B")
C = te.compute((64,), lambda i: B[i] + B[i + 1] + B[i + 2], name="C")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, C]))
b_blk = sch.get_sblock("B")
(p,) = sch.get_loops(b_blk)
c_blk = sch.get_sblock("C")
(i,) = sch.get_loops(c_blk)
sch.bind(p, "blockIdx.x")
io, ii = sch.split(i, [None, 8])
sch.bind(io, "blockIdx.x")
sch.bind(ii, "threadIdx.x")
cache = sch.cache_read(c_blk, 0, "shared")
sch.compute_at(cache, ii)
sch.bind(sch.split(sch.get_loops(cache)[-1], [None, 8])[1], "threadIdx.x")
target = {"kind": "opencl"}
