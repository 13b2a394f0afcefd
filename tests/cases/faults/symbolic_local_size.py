"""Wrong: X_local holds a whole row, whose length n is symbolic; GPU local arrays need a constant size.
Right answer: point at buffer X_local and variable n, and offer to split k and compute_at k_0."""

import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((32, n), name="X")
k = te.reduce_axis((0, n), name="k")
Y = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
y = sch.get_sblock("Y")
i, k = sch.get_loops(y)
sch.bind(i, "threadIdx.x")
copy = sch.cache_read(y, 0, "local")
sch.compute_at(copy, i)
target = {"kind": "cuda", "arch": "sm_80"}
