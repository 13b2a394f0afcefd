"""Wrong: Mid is computed inside vectorized loop i_1; lowering makes all 8 lanes share one element of Mid.
Right answer: point at loop i_1 and block Mid, and offer compute_at i_0."""

import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((n,), name="X")
Mid = te.compute((n,), lambda i: X[i] + 1, name="Mid")
Y = te.compute((n,), lambda i: Mid[i] * 3, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
outer, lanes = sch.split(sch.get_loops(sch.get_sblock("Y"))[0], [None, 8])
sch.vectorize(lanes)
sch.compute_at(sch.get_sblock("Mid"), lanes)
target = {"kind": "llvm"}
