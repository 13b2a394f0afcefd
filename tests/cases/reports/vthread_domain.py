"""The batch axis of a convolution that is computed inside its relu is bound to a vthread.

After compute_at that axis covers only [n, n + 1) of the relu's batch loop. Classic TE stopped
with `is_zero(dom->min) == false`; TVM 0.27 silently makes one virtual thread. Right answer: mark
the bound loop, show its domain, and offer to bind the relu's batch loop instead. The values are
right, so this one is a warning.
"""

import tvm
from tvm import te, topi

X = te.placeholder((2, 8, 12, 12), name="X")
W = te.placeholder((8, 8, 3, 3), name="W")
Conv = topi.nn.conv2d(X, W, 1, 0, 1)
Relu = te.compute(Conv.shape, lambda n, f, y, x: te.max(Conv[n, f, y, x], 0.0), name="Relu")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, W, Relu]))
conv = sch.get_sblock("conv2d_nchw")
sch.compute_at(conv, sch.get_loops(sch.get_sblock("Relu"))[-1], preserve_unit_loops=True)
sch.bind(sch.get_loops(conv)[4], "vthread.x")
target = {"kind": "llvm"}
