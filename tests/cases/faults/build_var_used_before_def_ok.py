"""The nearest right schedule to build_var_used_before_def.py.
Observed: right; oclgrind: 0/66 differ, 0 NaN; pocl: 0/66 differ, 0 NaN"""

import tvm
from tvm import te

A = te.placeholder((6, 11), name="A")
k = te.reduce_axis((0, 11), "k")
r = te.reduce_axis((0, 11), "r")
M = te.compute((6,), lambda i: te.max(A[i, k], axis=k), name="M")
E = te.compute((6, 11), lambda i, j: te.exp(A[i, j] - M[i]), name="E")
S = te.compute((6,), lambda i: te.sum(E[i, r], axis=r), name="S")
O = te.compute((6, 11), lambda i, j: E[i, j] / S[i], name="O")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, O]))
m_blk = sch.get_sblock("M")
mi, mk = sch.get_loops(m_blk)
e_blk = sch.get_sblock("E")
i, j = sch.get_loops(e_blk)
s_blk = sch.get_sblock("S")
si, sr = sch.get_loops(s_blk)
o_blk = sch.get_sblock("O")
oi, oj = sch.get_loops(o_blk)
sch.bind(mi, "blockIdx.x")
sch.bind(oi, "blockIdx.x")
jo, ji = sch.split(j, [None, 4])
fused = sch.fuse(i, jo)
sch.bind(ji, "threadIdx.x")
sch.bind(si, "blockIdx.x")
target = {"kind": "opencl"}
