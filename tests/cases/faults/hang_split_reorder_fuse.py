"""Repeated split, reorder, fuse of one loop of C blows up its index expression, and the simplifier does not
finish.
Observed: crash; timeout in s_tir.CompactBufferAllocation"""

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
loop = j
for factor in (3, 5, 7, 3, 5, 7, 3, 5, 7, 3):
    outer, inner = sch.split(loop, [None, factor])
    sch.reorder(inner, outer)
    loop = sch.fuse(inner, outer)
target = {"kind": "opencl"}
