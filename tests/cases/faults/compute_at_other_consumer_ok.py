"""Correct twin of compute_at_other_consumer: the readers are moved first.
Right answer: report no problem."""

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
for name in ("Hi", "Lo", "Base"):
    sch.compute_at(sch.get_sblock(name), i)
target = {"kind": "llvm"}
