"""j_1 and k_1 (4096 each) are both unrolled: 16 million statements. Under a 3 GB cap std::bad_alloc aborts the process.
Observed: crash; SIGABRT in tirx.UnrollLoop"""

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
jo, ji = sch.split(j, [None, 4096])
ko, ki = sch.split(k, [None, 4096])
sch.unroll(ji)
sch.unroll(ki)
target = {"kind": "opencl"}
