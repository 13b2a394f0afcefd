"""The loop nest."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from tvm import tirx

from tvm_explorer.explorer.ids import id_of
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.domains import axis_domain, loop_domain
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.tree import AnyNode, LoopNode, Origin, StageNode

_LONGEST_BODY = 400
_drawn: WeakKeyDictionary[AnyNode, dict[str, Any]] = WeakKeyDictionary()


def node_view(node: AnyNode, now: Nest, before: Nest) -> dict[str, Any]:
    if node not in _drawn:
        _drawn[node] = _loop(node) if isinstance(node, LoopNode) else _stage(node)
    changed = node.ref not in before or _differs(node, before.node(node.ref), now, before)
    children = [node_view(child, now, before) for child in node.children]
    return {**_drawn[node], "changed": changed, "children": children}


def _differs(new: AnyNode, old: AnyNode, now: Nest, before: Nest) -> bool:
    def facts(node: AnyNode, other: Nest) -> tuple[Any, ...]:
        # A loop around it that was split or fused does not make it a moved one.
        around = {loop.ref for loop in node.outer_loops if loop.ref in other}
        if isinstance(node, LoopNode):
            return around, node.extent_text, node.kind, node.thread, _annotations(node)
        buffers = [(buffer.name, buffer.scope()) for buffer in (*node.reads, *node.writes)]
        return around, buffers, len(node.block.annotations)

    return new is not old and facts(new, before) != facts(old, now)


def _annotations(loop: LoopNode) -> list[str]:
    return [f"{key} = {value}" for key, value in loop.stmt.annotations.items()]


def _role(loop: LoopNode) -> str:
    """For the loop's own stage: a tile fetched at a reduction loop does not make it spatial."""
    key = ir.identity(loop.var)
    uses = {axis.reduces for axis in loop.owner.axes if key in axis.uses} if loop.owner else set()
    return "reduce" if uses == {True} else loop.role


def _loop(loop: LoopNode) -> dict[str, Any]:
    return {
        "type": "loop",
        "id": id_of(loop.ref),
        "name": loop.name,
        "extent": loop.extent_text,
        "role": _role(loop),
        "kind": loop.kind,
        "thread": loop.thread,
        "domain": loop_domain(loop),
        "annotations": _annotations(loop),
        "stage": id_of(loop.owner.ref) if loop.owner else "",
        "origin": _origin(loop.origin),
    }


@lru_cache(maxsize=1024)
def _body(block: Any) -> str:
    # A statement printed by itself comes after declarations of all that it uses.
    stores = ir.collect(block.body, tirx.BufferStore)
    body = "; ".join(store.script().rpartition("\n")[2] for store in stores)
    return body if len(body) <= _LONGEST_BODY else body[:_LONGEST_BODY] + "…"


def _origin(origin: Origin) -> dict[str, Any]:
    return {**vars(origin), "parents": [_origin(parent) for parent in origin.parents]}


def _stage(stage: StageNode) -> dict[str, Any]:
    axes = stage.axes if stage.attached_at else []
    return {
        "type": "stage",
        "id": id_of(stage.ref),
        "name": stage.name,
        "scope": stage.scope,
        "body": "" if stage.children else _body(stage.block),
        "domains": [{"axis": axis.name, "domain": axis_domain(stage, axis)} for axis in axes],
    }
