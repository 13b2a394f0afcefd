"""Unrolled loop i lies outside every bound loop, so the launch is duplicated on the host with one shared thread
variable.
Observed: build_error; tirx.MakePackedAPI: InternalError: Check failed: undefined.size() == 0 (1 vs. 0) : In PrimFunc
main variables (threadIdx_x,) are used, but are not passed in as API arguments"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 8])
sch.unroll(io)
sch.bind(j, "threadIdx.x")
target = {"kind": "opencl"}
