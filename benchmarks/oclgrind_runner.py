"""Runs the jobs that `verdict.py` sends, and prints the CPU time of each. It imports no TVM."""

import pickle
import sys
import time

import numpy as np
import pyopencl as cl


def run(queue: cl.CommandQueue, source: str, sizes: list[int], launches: list[tuple]) -> None:
    program = cl.Program(queue.context, source).build(["-w", "-cl-opt-disable"], cache_dir=False)
    kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=np.ones(n, "float32")) for n in sizes]
    for name, arguments, grid, block in launches:
        for position, (is_buffer, value) in enumerate(arguments):
            kernels[name].set_arg(position, buffers[value] if is_buffer else np.int32(value))
        threads = [blocks * size for blocks, size in zip(grid, block, strict=True)]
        cl.enqueue_nd_range_kernel(queue, kernels[name], threads, block).wait()


if __name__ == "__main__":
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
    while sys.stdin.buffer.peek():
        job = pickle.load(sys.stdin.buffer)
        start = time.process_time()
        run(queue, *job)
        print(time.process_time() - start, flush=True)
