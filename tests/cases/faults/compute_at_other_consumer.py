"""Wrong: Base is to be moved under a loop of Out while its readers Lo and Hi are still outside that loop.
Right answer: name Lo and Hi as the obstacle and offer to move them first."""

import tvm
from tvm import te

X = te.placeholder((32,), name="X")
Base = te.compute((32,), lambda i: X[i] * 3, name="Base")
Lo = te.compute((32,), lambda i: Base[i] - 1, name="Lo")
Hi = te.compute((32,), lambda i: Base[i] + 1, name="Hi")
Out = te.compute((32,), lambda i: Lo[i] * Hi[i], name="Out")
func = te.create_prim_func([X, Out])
sch = tvm.s_tir.Schedule(func)
(i,) = sch.get_loops(sch.get_sblock("Out"))


def refused(sch):
    sch.compute_at(sch.get_sblock("Base"), i)


target = {"kind": "llvm"}
