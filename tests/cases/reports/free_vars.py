"""A banded product whose band widths are variables; they occur in shapes only inside a sum.

TVM cannot solve `below + above + 1` for its parts, so both are free. Right answer: name both,
mark the reduction loop and the buffer that use them, and offer to add them as scalar arguments
or to fix them to constants.
"""

import tvm
from tvm import te

below, above = te.var("below"), te.var("above")
width = below + above + 1
Band = te.placeholder((128, width), name="Band")
X = te.placeholder((128 + width,), name="X")
d = te.reduce_axis((0, width), "d")
Y = te.compute((128,), lambda i: te.sum(Band[i, d] * X[i + d], axis=d), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([Band, X, Y]))
i, _ = sch.get_loops(sch.get_sblock("Y"))
i_0, i_1 = sch.split(i, [None, 32])
sch.bind(i_0, "blockIdx.x")
sch.bind(i_1, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
