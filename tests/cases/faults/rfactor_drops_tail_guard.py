"""i (13) is split by 4 before rfactor; the write-back block B loses the T.where tail guard and reads B_rf and writes B
out of bounds.
Observed: racy; oclgrind: 0/13 differ, 0 NaN; pocl: 0/13 differ, 0 NaN; Invalid read at global; Invalid write at
global; Uninitialized value"""

import tvm
from tvm import te

A = te.placeholder((13, 21), name="A")
k = te.reduce_axis((0, 21), "k")
B = te.compute((13,), lambda i: te.sum(A[i, k], axis=k), name="B")
sch = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
b_blk = sch.get_sblock("B")
i, k = sch.get_loops(b_blk)
io, ii = sch.split(i, [None, 4])
ko, ki = sch.split(k, [None, 3])
rf = sch.rfactor(ki, 0)
sch.bind(sch.get_loops(rf)[0], "blockIdx.x")
sch.bind(sch.get_loops(b_blk)[0], "blockIdx.x")
target = {"kind": "opencl"}
