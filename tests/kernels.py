"""Small computations, and a way to open them, for the tests of running and tuning."""

from tvm import te, topi

from tvm_explorer.explorer.model import Explorer
from tvm_explorer.inputs.objects import programs_of


def opened(obj, target, original=None):
    return Explorer(programs_of(obj, original)[0], target)


def add_one(n=1024, dtype="float32"):
    x = te.placeholder((n,), dtype, name="X")
    return [x, te.compute(x.shape, lambda i: x[i] + 1, name="Y")]


def matmul(rows=64, n=64, dtype="float32"):
    a, b = te.placeholder((rows, n), dtype, name="A"), te.placeholder((n, n), dtype, name="B")
    k = te.reduce_axis((0, n), "k")
    return [a, b, te.compute((rows, n), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="C")]


def conv2d():
    x, w = te.placeholder((1, 8, 10, 10), name="X"), te.placeholder((8, 8, 3, 3), name="W")
    return [x, w, topi.nn.conv2d(x, w, 1, 1, 1)]


def softmax():
    x = te.placeholder((30, 100), name="X")
    return [x, topi.nn.softmax(x)]


def total():
    x = te.placeholder((30, 100), name="X")
    return [x, topi.sum(x)]


def stencils(count=12):
    stages = [te.placeholder((512,), name="X")]
    for number in range(count):
        x = stages[-1]
        blur = lambda i: (x[i] + x[i + 1] + x[i + 2]) / 3  # noqa: B023, E731
        stages.append(te.compute((x.shape[0] - 2,), blur, name=f"S{number}"))
    return [stages[0], stages[-1]]
