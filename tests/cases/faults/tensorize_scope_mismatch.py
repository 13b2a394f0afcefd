"""Wrong: the intrinsic reads a local buffer, but X is global.
Right answer: point at buffer X, name both scopes, and offer cache_read(..., "local")."""

import tvm
from tvm import te
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def twice8(a: T.handle, b: T.handle):
    A = T.match_buffer(a, (8,), "float32", offset_factor=1, scope="local")
    B = T.match_buffer(b, (8,), "float32", offset_factor=1)
    with T.sblock("root"):
        T.reads(A[0:8])
        T.writes(B[0:8])
        for i in range(8):
            with T.sblock("twice"):
                v = T.axis.spatial(8, i)
                B[v] = A[v] * T.float32(2)


tvm.s_tir.TensorIntrin.register("twice8_local", twice8, twice8, override=True)
X = te.placeholder((32,), name="X")
Y = te.compute(X.shape, lambda i: X[i] * 2, name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Y"))
_, inner = sch.split(i, [None, 8])


def refused(sch):
    sch.tensorize(inner, "twice8_local")


target = {"kind": "llvm"}
