"""Correct twin of barrier_in_condition: only the final store is guarded.
Right answer: report no problem."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def func(X: T.Buffer((64,), "float32"), Y: T.Buffer((48,), "float32")):
    S = T.sblock_alloc_buffer((64,), scope="shared")
    for t in T.thread_binding(64, thread="threadIdx.x"):
        with T.sblock("load"):
            S[t] = X[t]
        if t < 48:
            with T.sblock("store"):
                Y[t] = S[47 - t]


sch = tvm.s_tir.Schedule(func)
target = {"kind": "cuda", "arch": "sm_80"}
