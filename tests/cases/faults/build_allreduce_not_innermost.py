"""Reduction loop k is bound to threadIdx.x but spatial loop j lies inside it.
Observed: build_error; s_tir.LowerCrossThreadReduction: ValueError: Check failed: n_deepest_reduction_loops ==
reduction_loops.size() (0 vs. 1) : Cross-thread reduction requires all the reduction-related loops to be the [...]"""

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
sch.reorder(k, j)
sch.bind(k, "threadIdx.x")
target = {"kind": "opencl"}
