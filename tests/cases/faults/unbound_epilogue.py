"""Wrong: the first stage is bound to the GPU, the clipping stage after it is not.
Right answer: point at loop i of block Clip (and not at Sum); offer to bind it or to move it under Sum's thread
loop."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Sum = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Sum")
Clip = te.compute((32,), lambda i: te.min(Sum[i], 20.0), name="Clip")
func = te.create_prim_func([X, Clip])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Sum"))
bx, tx = sch.split(i, [None, 8])
sch.bind(bx, "blockIdx.x")
sch.bind(tx, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
