"""The stage graph. Graphviz only places boxes; it never sees the user's names."""

from functools import lru_cache
from typing import Any

import pygraphviz

from tvm_explorer.explorer.ids import id_of
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.steps import Stage

_POINTS_PER_INCH = 72
_NAME_PX, _DETAIL_PX, _LINE_PX, _PADDING_PX, _WIDEST_PX = 7.6, 6.0, 13, 18, 220

Size = tuple[float, float]


def graph_view(nest: Nest) -> dict[str, Any]:
    nodes: list[dict[str, Any]] = []
    edges: dict[tuple[int, int], None] = {}
    writers: dict[int, list[int]] = {}
    for stage in nest.stages:
        if stage.scope_stage and stage.scope_stage.writes:
            continue
        for buffer in stage.reads:
            if ir.identity(buffer) not in writers.keys() | stage.write_keys:
                writers[ir.identity(buffer)] = [len(nodes)]
                nodes.append(_node(f"input {len(nodes)}", None, buffer.name, buffer, "input", None))
        for key in map(ir.identity, stage.reads):
            edges.update(dict.fromkeys((source, len(nodes)) for source in writers.get(key, ())))
        for key in stage.write_keys:
            # An update of a buffer stands for the writes before it.
            earlier = [] if key in stage.read_keys else writers.get(key, [])
            writers[key] = [*earlier, len(nodes)]
        at = stage.attached_at
        role = "output" if nest.is_output(stage) else "stage"
        written = stage.writes[0] if stage.writes else None
        attached = f"at {at.owner}.{at}" if at else None
        nodes.append(_node(id_of(stage.ref), stage.ref, stage.name, written, role, attached))
    sizes = tuple((node["width"], node["height"]) for node in nodes)
    (width, height), centres, paths = _layout(sizes, tuple(edges))
    return {
        "width": width,
        "height": height,
        "nodes": [{**node, "x": x, "y": y} for node, (x, y) in zip(nodes, centres, strict=True)],
        "edges": [
            {"source": nodes[source]["id"], "target": nodes[target]["id"], "path": path}
            for (source, target), path in zip(edges, paths, strict=True)
        ],
    }


def _node(
    key: str, stage: Stage | None, name: str, buffer: Any, role: str, attached: str | None
) -> dict[str, Any]:
    shape, scope = "", "global"
    if buffer is not None:
        shape = f"{'×'.join(map(ir.text, buffer.shape))} {buffer.dtype}".strip()
        scope = str(buffer.scope())
    details = [shape, *[scope] * (scope != "global"), *filter(None, [attached])]
    text_width = max(len(name) * _NAME_PX, *(len(detail) * _DETAIL_PX for detail in details))
    return {
        "id": key,
        "stage": stage and id_of(stage),
        "name": str(name),
        "shape": shape,
        "scope": scope,
        "role": role,
        "attached": attached,
        "width": min(round(text_width + _PADDING_PX), _WIDEST_PX),
        "height": _LINE_PX * (2 + len(details)),
    }


@lru_cache(maxsize=64)
def _layout(
    sizes: tuple[Size, ...], edges: tuple[tuple[int, int], ...]
) -> tuple[Size, list[Size], list[str]]:
    graph = pygraphviz.AGraph(directed=True, nodesep=0.2, ranksep=0.32)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(arrowsize=0.6)
    for number, (width, height) in enumerate(sizes):
        graph.add_node(number, width=width / _POINTS_PER_INCH, height=height / _POINTS_PER_INCH)
    graph.add_edges_from(edges)
    graph.layout("dot")
    *_, width, height = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Size:
        x, y = map(float, text.split(","))
        return x, round(height - y, 2)

    def path(spline: str) -> str:
        start, *curve = ("{},{}".format(*point(p)) for p in spline.split() if p[0] not in "es")
        return f"M{start} C{' '.join(curve)}"

    centres = [point(graph.get_node(number).attr["pos"]) for number in range(len(sizes))]
    paths = [path(graph.get_edge(*edge).attr["pos"]) for edge in edges]
    graph.close()
    return (width, height), centres, paths
