"""The tail guard of the split of i (13 by 3) encloses the barrier needed for B's shared accumulator.
Observed: build_error; s_tir.ThreadSync: InternalError: Check failed: condition_counter() == 0 (1 vs. 0) : Cannot
insert syncs inside condition"""

import tvm
from tvm import te

A = te.placeholder((13, 21), name="A")
k = te.reduce_axis((0, 21), "k")
B = te.compute((13,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 3])
sch.bind(io, "blockIdx.x")
wb = sch.cache_write(b_blk, 0, "local")
sch.reverse_compute_at(wb, io)
sch.set_scope(b_blk, 0, "shared")
sch.compute_at(b_blk, sch.get_loops(wb)[1])
target = {"kind": "opencl"}
