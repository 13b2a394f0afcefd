"""A bias add over a dynamic batch is built for CUDA with no loop bound to a thread.

TVM 0.20 said "Did you forget to bind?". TVM 0.27 builds it silently, with no kernel, so the host
would read device memory. Right answer: mark the stage's loops, and offer a binding that holds
for every batch size.
"""

import tvm
from tvm import te, topi

batch = te.var("batch", "int64")
X = te.placeholder((batch, 4096), name="X")
Bias = te.placeholder((4096,), name="Bias")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Bias, topi.add(X, Bias)]))
target = {"kind": "cuda", "arch": "sm_89"}
