"""A Mali user's build stops with "threadIdx.x is not passed in as an API argument".

The unrolled loop h_0 stays on the host and copies the launch; common-subexpression elimination
then lifts an index that uses threadIdx.x out of both copies. Right answer: mark h_0 and the bound
loop, name the pass, say that no argument is missing, and offer to bind h_0 or to move it inside
the kernel.
"""

import tvm
from tvm import te

X = te.placeholder((64, 14), name="X")
Y = te.compute((14, 64), lambda h, c: X[c, h], name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y]))
h, c = sch.get_loops(sch.get_sblock("Y"))
h_0, h_1 = sch.split(h, [None, 7])
sch.unroll(h_0)
sch.bind(c, "threadIdx.x")
target = {"kind": "opencl", "device": "mali"}
