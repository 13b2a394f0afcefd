"""Wrong: Pad was inlined into Y, so Y holds an if_then_else that the intrinsic does not.
Right answer: point at that expression in block Y, show it beside the intrinsic's A[v], and offer to undo the
inline."""

import tvm
from tvm import te
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def twice8(a: T.handle, b: T.handle):
    A = T.match_buffer(a, (8,), "float32", offset_factor=1)
    B = T.match_buffer(b, (8,), "float32", offset_factor=1)
    with T.sblock("root"):
        T.reads(A[0:8])
        T.writes(B[0:8])
        for i in range(8):
            with T.sblock("twice"):
                v = T.axis.spatial(8, i)
                B[v] = A[v] * T.float32(2)


tvm.s_tir.TensorIntrin.register("twice8_plain", twice8, twice8, override=True)
X = te.placeholder((30,), name="X")
Pad = te.compute((32,), lambda i: te.if_then_else(i < 30, X[i], 0.0), name="Pad")
Y = te.compute((32,), lambda i: Pad[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
sch.compute_inline(sch.get_sblock("Pad"))
_, inner = sch.split(sch.get_loops(sch.get_sblock("Y"))[0], [None, 8])


def refused(sch):
    sch.tensorize(inner, "twice8_plain")


target = {"kind": "llvm"}
