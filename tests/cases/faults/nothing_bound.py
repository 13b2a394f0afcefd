"""No loop of block B is bound. The build succeeds with no kernel at all, and the host code reads and writes device
buffers A and B.
Observed: wrong; host code dereferences a device buffer (read from the host function; not run)"""

import tvm
from tvm import te

A = te.placeholder((8, 32), name="A")
B = te.compute((32, 8), lambda i, j: A[j, i], name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, j = sch.get_loops(b_blk)
target = {"kind": "opencl"}
