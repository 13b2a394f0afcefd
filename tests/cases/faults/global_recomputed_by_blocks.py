"""Global B is computed at i_0 (blockIdx.x), so neighbouring work-groups write and read the same halo of B. The values
are equal: a formal race only.
Observed: racy; oclgrind: 0/64 differ, 0 NaN; pocl: 0/64 differ, 0 NaN; Read-write data race at global"""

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
io, ii = sch.split(i, [None, 8])
sch.bind(io, "blockIdx.x")
sch.compute_at(b_blk, io)
sch.bind(sch.get_loops(sch.cache_read(b_blk, 0, "global"))[0], "blockIdx.x")
target = {"kind": "opencl"}
