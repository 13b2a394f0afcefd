"""A stage runs on the host, because none of its loops is bound to a block or thread.

TVM makes a kernel only of what lies under a bound loop. It builds the rest as CPU code without a
word, and that code then reads and writes GPU memory. Older versions said "Did you forget to bind?".

```python
X = te.placeholder((4096,), name="X")
Y = te.compute(X.shape, lambda i: X[i] + 1, name="Y")
target = "nvidia/nvidia-a100"
```
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import tvm
from tvm import tirx

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy, Rule
from tvm_explorer.lowering.origins import stage_number
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.primitives.recipes import DEFAULT_THREADS, free_spatial_loops
from tvm_explorer.schedule.replay import Move
from tvm_explorer.schedule.steps import Stage
from tvm_explorer.schedule.tree import LoopNode, StageNode


def check(case: Case) -> Iterator[Problem]:
    if not case.target.is_gpu:
        return
    groups: dict[Any, list[StageNode]] = {}
    for stage in _on_host(case):
        groups.setdefault(stage and _host_root(stage), []).extend(filter(None, [stage]))
    if list(groups) == [None]:
        yield Problem("The function accesses GPU memory outside every kernel.")
    for root, stages in groups.items():
        if root is None:
            continue
        stages.sort(key=lambda stage: stage is not getattr(root, "owner", None))
        loops = [root, *free_spatial_loops(root)[1:]] if isinstance(root, LoopNode) else []
        message = (
            f"No loop of {words.listed(stages)} is bound to a block or thread, so the CPU would"
            " run it on GPU memory."
        )
        yield Problem(message, stages, loops, remedies=_remedies(case, stages[0], root))


def _on_host(case: Case) -> list[StageNode | None]:
    module = case.lowering.kernels
    if module is None:
        return [s for s in case.nest.stages if not s.stages_below and s.kernel_loop is None]
    accesses = ir.collect(module["main"].body, tirx.BufferStore, tvm.ir.TensorLoad)
    numbers = dict.fromkeys(map(stage_number, accesses))
    return [None if number is None else case.nest.stages[number] for number in numbers]


def _host_root(stage: StageNode) -> LoopNode | StageNode:
    """The outermost loop around it that holds no kernel."""
    for loop in stage.outer_loops:
        if not any(other.kernel_loop for other in loop.stages_below):
            return loop
    return stage


def _remedies(case: Case, stage: StageNode, root: LoopNode | StageNode) -> Iterator[Remedy]:
    on_chip = any(buffer.scope() != "global" for buffer in (*stage.reads, *stage.writes))
    if on_chip:
        yield from _joining(case, stage)
    chain = free_spatial_loops(root) if isinstance(root, LoopNode) else []
    if chain:
        threads = min(DEFAULT_THREADS, case.target.limits.threads_per_block)
        threads = min(threads, math.prod(loop.extent or threads for loop in chain))
        label = f"Split {root} by {threads} and bind it"
        if len(chain) > 1:
            label = f"Fuse {words.listed(chain)}, split by {threads} and bind them"
        yield remedies.one_step(label, "bind_to_grid", root.ref, threads)
    if not on_chip and not root.parent:
        yield from itertools.islice(_joining(case, stage), 1)
    if chain and len(root.stages_below) > 1:
        yield remedies.one_step(f"Bind {root} to blockIdx.x", "bind", root.ref, "blockIdx.x")
    if not chain or len(root.stages_below) > 1 or (stage.reduces and stage.block.init is None):
        yield Remedy(
            f"Run {stage} on one thread", lambda draft: _on_one_thread(draft, root), only_adds=True
        )

    for move in case.replay.moves:
        if move.step.primitive == "decompose_reduction" and stage.ref in _halves(move):
            yield _on_one_thread_before(move)


def _halves(move: Move) -> list[Stage]:
    return [stage.ref for stage in move.after.nest.stages if stage.ref not in move.before.nest]


def _on_one_thread_before(move: Move) -> Remedy:
    """A decomposed reduction can no longer be bound, but it can be put in a kernel beforehand."""
    whole = move.before.nest.stage(move.step.get("block"))

    def take(draft: Draft) -> None:
        later = draft.rewind(move.index)
        _on_one_thread(draft, _host_root(whole))
        draft.reset((*draft.steps, *later))

    return Remedy(f"Run {whole} on one thread", take)


def _joining(case: Case, stage: StageNode) -> Iterator[Remedy]:
    """Into the kernel of a stage that it feeds or is fed by."""
    for other in (*case.nest.consumers(stage), *case.nest.producers(stage)):
        launches = [loop for loop in other.outer_loops if loop.is_launch and loop.role == "spatial"]
        if launches:
            reducing = [loop for loop in other.own_loops if loop.role == "reduce"]
            if stage.write_keys & other.read_keys and len(reducing) > 1:
                yield from remedies.reattaching(case, stage, reducing[0])
            yield from remedies.reattaching(case, stage, launches[-1])


def _on_one_thread(draft: Draft, root: LoopNode | StageNode) -> None:
    draft.do("bind", *draft.do("add_unit_loop", root.ref), "blockIdx.x")


RULE = Rule("unbound-loop", "error", check)
