"""Wrong: Mean was moved into Sum's kernel, but the intermediate Sum still has global scope.
Right answer: point at buffer Sum and offer set_scope "local"."""

import tvm
from tvm import te

X = te.placeholder((32, 64), name="X")
k = te.reduce_axis((0, 64), name="k")
Sum = te.compute((32,), lambda i: te.sum(X[i, k], axis=k), name="Sum")
Mean = te.compute((32,), lambda i: Sum[i] / 64, name="Mean")
func = te.create_prim_func([X, Mean])
sch = tvm.s_tir.Schedule(func)
total = sch.get_sblock("Sum")
i, k = sch.get_loops(total)
sch.bind(i, "threadIdx.x")
sch.reverse_compute_at(sch.get_sblock("Mean"), i)
target = {"kind": "cuda", "arch": "sm_80"}
