"""k_1 is bound to threadIdx.x under the unbound loop i; the per-thread accumulator in_thread_B is allocated by the host
and becomes one global float for all threads.
Observed: wrong; oclgrind: 16/16 differ, 0 NaN; pocl: 0/16 differ, 0 NaN; Read-write data race at global"""

import tvm
from tvm import te

A = te.placeholder((16, 32), name="A")
k = te.reduce_axis((0, 32), "k")
B = te.compute((16,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
ko, ki = sch.split(k, [None, 8])
sch.bind(ki, "threadIdx.x")
target = {"kind": "opencl"}
