"""Checks the code that TVM makes of a cross-thread reduction.

That code depends only on the block's shape, so it is lowered on its own, with one input for each
thread, and every thread's result is traced.
"""

import math

import tvm
from tvm import s_tir, tirx

from tvm_explorer.diagnostics.accesses.integers.solver import Undecided
from tvm_explorer.diagnostics.accesses.model.program import AllReduce
from tvm_explorer.diagnostics.accesses.model.reader import Symbols, read_program
from tvm_explorer.diagnostics.accesses.replay.tracer import Tracer
from tvm_explorer.diagnostics.accesses.replay.traces import Trace

_MOST_THREADS = 1024
_verdicts: dict[tuple[AllReduce, str], bool] = {}


def is_lowered_right(shape: AllReduce, target: tvm.target.Target) -> bool:
    if math.prod(extent for _, extent in shape.extents) > _MOST_THREADS:
        raise Undecided(f"a cross-thread reduction has more than {_MOST_THREADS} threads")
    key = shape, str(target)
    if key not in _verdicts:
        _verdicts[key] = _check(shape, target)
    return _verdicts[key]


def _check(shape: AllReduce, target: tvm.target.Target) -> bool:
    module = tvm.IRModule({"main": _alone(shape).with_attr("target", target)})
    lowered = s_tir.transform.LowerThreadAllreduce()(module)["main"]
    program = read_program(lowered, Symbols())
    if program.gaps:
        raise Undecided(program.gaps[0])
    groups: dict[tuple[int, ...], list[int]] = {}
    for thread in range(math.prod(extent for _, extent in shape.extents)):
        rest, group = thread, []
        for tag, extent in shape.extents:
            rest, coordinate = divmod(rest, extent)
            group.append(0 if tag in shape.axes else coordinate)
        groups.setdefault(tuple(group), []).append(thread)
    tracer = Tracer({})
    for threads in groups.values():
        results: dict[int, Trace] = {}
        for thread in threads:
            result = tracer.result(program.arguments[1], thread)
            results[result.fingerprint] = result
        wanted = [(0, thread) for thread in threads]
        for result in results.values():
            if sorted(term.origin.element or (-1, 0) for term in result.terms("+")) != wanted:
                return False
    return True


def _alone(shape: AllReduce) -> tirx.PrimFunc:
    """A kernel in which each thread contributes `given[thread]` and stores the total."""
    dtype, count = shape.dtypes[0], math.prod(extent for _, extent in shape.extents)
    given, totals = (tirx.decl_buffer((count,), dtype, name) for name in ("given", "totals"))
    axes = {
        tag: tirx.IterVar((0, extent), tag.replace(".", "_"), tirx.IterVar.ThreadIndex, tag)
        for tag, extent in shape.extents
    }
    thread = tirx.const(0)
    for tag, extent in reversed(shape.extents):
        thread = thread * extent + axes[tag].var
    results = [tirx.decl_buffer((1,), each, "result", scope="local") for each in shape.dtypes]
    left, right = ([tirx.Var(side, each) for each in shape.dtypes] for side in "xy")
    zeros = [tirx.const(0, each) for each in shape.dtypes]
    sums = [tirx.Add(x, y) for x, y in zip(left, right, strict=True)]
    call = tirx.tvm_thread_allreduce(
        tirx.const(len(results), "uint32"),
        given[thread],
        *zeros[1:],
        tirx.const(True),
        *(result[0] for result in results),
        *(axes[tag].var for tag in shape.axes),
    )
    reducer = tirx.CommReducer(left, right, sums, zeros)
    body = tirx.SeqStmt(
        [
            *map(tirx.AllocBuffer, results),
            tirx.AttrStmt(reducer, "reduce_scope", 0, tirx.Evaluate(call)),
            tirx.BufferStore(totals, results[0][0], [thread]),
        ]
    )
    for tag, extent in shape.extents:
        body = tirx.AttrStmt(axes[tag], "thread_extent", extent, body)
    return tirx.PrimFunc([given, totals], body)
