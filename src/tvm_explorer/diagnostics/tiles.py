"""On-chip buffers that are too large, and the ways to shrink them."""

from collections.abc import Iterator

from tvm_explorer import words
from tvm_explorer.diagnostics import remedies
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Remedy
from tvm_explorer.lowering.kernels import Kernel
from tvm_explorer.schedule.draft import Draft
from tvm_explorer.schedule.tree import LoopNode, StageNode

_TILE = 16


def too_much_memory(
    case: Case, kernel: Kernel, scopes: tuple[str, ...], limit: int, whose: str
) -> Iterator[Problem]:
    used = kernel.bytes_in(*scopes)
    if used <= limit:
        return
    largest = max((a for a in kernel.allocations if a.scope in scopes), key=lambda a: a.bytes or 0)
    in_scope = [stage for stage in case.stages_of(kernel) if stage.scope in scopes]
    stages = case.writers_of(largest.name)[:1] or in_scope
    share = "all" if largest.bytes == used else words.in_bytes(largest.bytes or 0)
    yield Problem(
        f"The kernel needs {words.in_bytes(used)} of {scopes[0]} memory, {share} of it for"
        f" {largest.name}; on {case.target}, {whose} {words.in_bytes(limit)}.",
        list(dict.fromkeys([*stages, *in_scope])),
        [stage.attached_at for stage in stages if stage.attached_at],
        largest.name,
        remedies=[remedy for stage in stages for remedy in smaller_tiles(case, stage)],
    )


def smaller_tiles(case: Case, stage: StageNode) -> Iterator[Remedy]:
    """Compute it further inside its reader, splitting a loop there if need be."""
    for reader in case.nest.consumers(stage)[:1]:
        inside = [loop for loop in reader.scope_loops if loop not in stage.outer_loops]
        serial = [loop for loop in inside if loop.kind == "serial"]
        for loop in serial[:-1][:2]:
            yield from remedies.reattaching(case, stage, loop)
        for loop in serial[-1:]:
            yield _split_and_attach(stage, loop)
            yield from remedies.reattaching(case, stage, loop)


def _split_and_attach(stage: StageNode, loop: LoopNode) -> Remedy:
    def take(draft: Draft) -> None:
        outer, _ = draft.do("split", loop.ref, _TILE)
        remedies.attach(draft, stage, outer, "compute_at")

    return Remedy(f"Split {loop} by {_TILE} and compute {stage} at the outer loop", take)
