"""Wrong: parallel is applied after decompose_reduction; the same two steps work in the other order.
Right answer: point at loop i and the decompose_reduction step, and offer to swap the two steps."""

import tvm
from tvm import te

X = te.placeholder((8, 16, 16), name="X")
k = te.reduce_axis((0, 16), name="k")
Sum = te.compute((8, 16), lambda i, j: te.sum(X[i, k, j], axis=k), name="Sum")
Act = te.compute((8, 16), lambda i, j: te.max(Sum[i, j], 0.0), name="Act")
func = te.create_prim_func([X, Act])
sch = tvm.s_tir.Schedule(func)
i, j, k = sch.get_loops(sch.get_sblock("Sum"))
jo, ji = sch.split(j, [None, 4])
sch.reverse_compute_at(sch.get_sblock("Act"), jo)
sch.decompose_reduction(sch.get_sblock("Sum"), ji)


def refused(sch):
    sch.parallel(i)


target = {"kind": "llvm"}
