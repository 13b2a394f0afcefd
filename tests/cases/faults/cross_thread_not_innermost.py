"""Wrong: reduction loop k is bound to threadIdx.x but spatial loop i_1 lies inside it.
Right answer: point at loops k and i_1 and offer reorder(i_1, k)."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Y"))
bx, rows = sch.split(i, [None, 4])
sch.reorder(k, rows)
sch.bind(bx, "blockIdx.x")
sch.bind(k, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
