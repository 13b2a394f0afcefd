"""A name that is an OpenCL keyword builds in TVM, works on CUDA and fails in the OpenCL compiler.

TVM 0.27 adds `_ptr` to global buffers, so a placeholder called `kernel` is safe now and must not
be marked. Loop variables and on-chip buffers still keep their names. Right answer: mark the loop
`kernel` for OpenCL but not for CUDA, and offer a rename.
"""

import tvm
from tvm import te

Signal = te.placeholder((132,), name="Signal")
Taps = te.placeholder((5,), name="kernel")
tap = te.reduce_axis((0, 5), "kernel")
Y = te.compute((128,), lambda i: te.sum(Signal[i + tap] * Taps[tap], axis=tap), name="Y")
sch = tvm.s_tir.Schedule(te.create_prim_func([Signal, Taps, Y]))
sch.bind(sch.get_loops(sch.get_sblock("Y"))[0], "threadIdx.x")
target = {"kind": "opencl"}
