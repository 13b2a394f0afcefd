"""Wrong: two loops of one block are both bound to "vthread", a classic TE habit; now half of Y is never written.
Right answer: point at loops i_0 and j_0 and offer vthread.x and vthread.y."""

import tvm
from tvm import te

X = te.placeholder((16, 16), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, j = sch.get_loops(sch.get_sblock("Y"))
vi, ti = sch.split(i, [2, None])
vj, tj = sch.split(j, [2, None])
sch.reorder(vi, vj, ti, tj)
sch.bind(vi, "vthread")
sch.bind(vj, "vthread")
sch.bind(ti, "threadIdx.y")
sch.bind(tj, "threadIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
