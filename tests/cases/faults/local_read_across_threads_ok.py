"""Correct twin of local_read_across_threads: Mid is in shared memory.
Right answer: report no problem."""

import tvm
from tvm import te

X = te.placeholder((4, 32), name="X")
Mid = te.compute((4, 32), lambda r, t: X[r, t] * 2, name="Mid")
Y = te.compute((4, 32), lambda r, t: Mid[r, 31 - t], name="Y")
func = te.create_prim_func([X, Y])
sch = tvm.s_tir.Schedule(func)
mid = sch.get_sblock("Mid")
r, t = sch.get_loops(sch.get_sblock("Y"))
sch.compute_at(mid, r)
sch.bind(r, "blockIdx.x")
sch.bind(t, "threadIdx.x")
sch.bind(sch.get_loops(mid)[-1], "threadIdx.x")
sch.set_scope(mid, 0, "shared")
target = {"kind": "cuda", "arch": "sm_80"}
