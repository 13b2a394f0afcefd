"""Draws the graph, the nest and the problems for a notebook that is read without a kernel.

Untrusted notebooks lose their style sheets and inline SVG, so styles are attributes and the graph
is an image.
"""

import base64
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

Part = Mapping[str, Any]

# Middle tones, which can be read on a light page and on a dark one.
COLOURS = {
    "blockIdx": "#3b7ddd",
    "threadIdx": "#0f9484",
    "vthread": "#9165dd",
    "reduce": "#c46c14",
    "scope": "#c94ba3",
    "error": "#e04444",
    "warning": "#a88400",
    "muted": "#808080",
}
GRAPH_MARGIN = 8
LINE_HEIGHT = 13
# JupyterLab writes "model not found" as bare text in place of a widget whose kernel is gone.
HIDE_LOST_WIDGET = (
    ".jp-OutputArea-child:has(+ * > * > .tvm-picture):has(> .jupyter-widgets):not(:has(> * > *))"
    " { display: none }"
)

# A piece of text, and the key of its colour.
Span = tuple[str, str | None]


def as_text(state: Part) -> str:
    lines = [*_nest_lines(state["view"]), [], *_problem_lines(state)]
    return "\n".join([_heading(state), *(" ".join(text for text, _ in line) for line in lines)])


def as_html(state: Part, css_class: str) -> str:
    graph = state["view"]["graph"]
    image = base64.b64encode(_graph_svg(graph).encode()).decode()
    names = ", ".join(node["name"] for node in graph["nodes"])
    nest = "\n".join(map(_line_html, _nest_lines(state["view"])))
    problems = "".join(f"<div>{_line_html(line)}</div>" for line in _problem_lines(state))
    return (
        f'<div class="tvm-picture {css_class}" '
        f'style="border: 1px solid {COLOURS["muted"]}; border-radius: 4px; padding: 10px">'
        f"<div><b>{escape(_heading(state))}</b> "
        f"{_line_html([('Run the cell to explore it.', 'muted')])}</div>"
        '<div style="display: flex; flex-wrap: wrap; align-items: flex-start">'
        f'<img alt="Stage graph: {escape(names)}" style="margin: 10px 20px 10px 0; max-width: 100%"'
        f' src="data:image/svg+xml;base64,{image}">'
        f'<pre style="margin: 10px 0; padding: 0; overflow: auto">{nest}</pre></div>'
        f"{problems}</div><style>{HIDE_LOST_WIDGET}</style>"
    )


def _heading(state: Part) -> str:
    steps = state["history"]["position"]
    return f"{state['title']} · {state['target']} · {steps} step{'' if steps == 1 else 's'}"


def _line_html(line: list[Span]) -> str:
    return " ".join(
        f'<span style="color: {COLOURS[colour]}">{escape(text)}</span>'
        if colour in COLOURS
        else escape(text)
        for text, colour in line
    )


def _nest_lines(view: Part) -> Iterator[list[Span]]:
    for nest in view["nests"]:
        gauges = [(f"· {gauge['label']} {gauge['text']}", "muted") for gauge in nest["gauges"]]
        yield [(nest["title"], None), *gauges]
        yield from _node_lines(nest["root"], "  ")


def _node_lines(node: Part, indent: str) -> Iterator[list[Span]]:
    line: list[Span]
    if node["type"] == "stage":
        line = [(f"{indent}▸ {node['name']}", None)]
        if node["scope"] != "global":
            line.append((f"[{node['scope']}]", "scope"))
    else:
        line = [(indent + node["name"], None), (node["extent"], "muted")]
        if node["role"] != "spatial":
            line.append((node["role"], "reduce"))
        if node["kind"] != "serial":
            kind = node["thread"] or node["kind"]
            line.append((f"[{kind}]", kind.partition(".")[0]))
        if node["domain"]:
            line.append((node["domain"], "muted"))
    yield line
    for child in node["children"]:
        yield from _node_lines(child, indent + "  ")


def _problem_lines(state: Part) -> list[list[Span]]:
    check = state["check"]
    if check["key"] != state["view"]["key"] or check["phase"] == "checking":
        return [[("The check had not finished.", "muted")]]
    return [
        [(f"{problem['severity']}:", problem["severity"]), (problem["message"], None)]
        for problem in check["problems"]
    ] or [[("No problems.", None)]]


def _graph_svg(graph: Part) -> str:
    width, height = graph["width"] + 2 * GRAPH_MARGIN, graph["height"] + 2 * GRAPH_MARGIN
    edges = "".join(
        f'<path d="{escape(edge["path"])}" fill="none" stroke="gray" marker-end="url(#arrow)"/>'
        for edge in graph["edges"]
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-GRAPH_MARGIN} {-GRAPH_MARGIN} {width} {height}" '
        'font-family="sans-serif" font-size="10" text-anchor="middle">'
        '<marker id="arrow" viewBox="0 -3 7 6" markerWidth="7" markerHeight="6" orient="auto">'
        '<path d="M0-3 7 0 0 3z" fill="gray"/></marker>'
        f"{edges}{''.join(map(_node_svg, graph['nodes']))}</svg>"
    )


def _node_svg(node: Part) -> str:
    x, y, width, height = node["x"], node["y"], node["width"], node["height"]
    place = [node["scope"] if node["scope"] != "global" else None, node["attached"]]
    details = [text for text in (node["shape"], *place) if text]
    top = y + 4 - len(details) * LINE_HEIGHT / 2
    lines = "".join(
        f'<text x="{x}" y="{top + row * LINE_HEIGHT}" fill="#555">{escape(text)}</text>'
        for row, text in enumerate(details, start=1)
    )
    return (
        f'<rect x="{x - width / 2}" y="{y - height / 2}" width="{width}" height="{height}" rx="4" '
        f'fill="{"#eee" if node["role"] == "input" else "#fff"}" stroke="gray"/>'
        f'<text x="{x}" y="{top}" font-size="12" font-weight="bold">{escape(node["name"])}</text>'
        f"{lines}"
    )
