"""Wrong: the blockIdx loop lies inside serial reduction loop k, so k stays on the host and launches the kernel 64
times.
Right answer: warn (values are right) at loop k that it runs on the host, and offer reorder(i_0, k)."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
i, k = sch.get_loops(sch.get_sblock("Y"))
bx, rows = sch.split(i, [None, 8])
sch.reorder(k, bx, rows)
sch.bind(bx, "blockIdx.x")
target = {"kind": "cuda", "arch": "sm_80"}
