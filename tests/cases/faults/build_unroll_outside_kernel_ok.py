"""The nearest right schedule to build_unroll_outside_kernel.py.
Observed: right; oclgrind: 0/256 differ, 0 NaN; pocl: 0/256 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 8])
sch.bind(io, "blockIdx.x")
sch.bind(j, "threadIdx.x")
target = {"kind": "opencl"}
