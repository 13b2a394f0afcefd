"""The code pane: scheduled TIR, lowered TIR, one pass with its diff, or generated source."""

import difflib
from collections import Counter
from typing import Any
from weakref import WeakKeyDictionary

from tvm_explorer import words
from tvm_explorer.diagnostics.case import Case
from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer.ids import id_of
from tvm_explorer.lowering.listing import Line, source_lines, tir_lines
from tvm_explorer.lowering.origins import mark_origins

_SOURCES = {
    "cuda": ("CUDA", "c"),
    "opencl": ("OpenCL", "c"),
    "metal": ("Metal", "c"),
    "webgpu": ("WGSL", "wgsl"),
    "llvm": ("LLVM IR", "llvm"),
}
# difflib is quadratic at worst.
_LONGEST_DIFF = 3000
_listings: WeakKeyDictionary[Case, dict[str, list[Line]]] = WeakKeyDictionary()


def pane_list(case: Case, lowered: bool) -> list[dict[str, Any]]:
    panes = [("scheduled", "Scheduled TIR", True), ("lowered", "Lowered TIR", True)]
    if lowered:
        panes.append(("source", _SOURCES[case.target.kind][0], True))
        before = case.lowering.scheduled.body
        for number, output in enumerate(case.lowering.passes):
            body = output.mod["main"].body
            panes.append((f"pass:{number}", output.name, not body.same_as(before)))
            before = body
    return [{"id": key, "label": label, "changes": changes} for key, label, changes in panes]


def code_view(case: Case, pane: str, before: Case | None) -> dict[str, Any]:
    """`before` is the schedule to mark changes against."""
    if pane != "scheduled" and pane not in (known := [p["id"] for p in pane_list(case, True)]):
        raise ExplorerError(words.unknown("pane", pane, known))
    lines = _lines(case, pane)
    if pane.startswith("pass:"):
        number = int(pane.removeprefix("pass:"))
        rows = _diff(_lines(case, f"pass:{number - 1}" if number else "scheduled"), lines)
    else:
        rows = _marked(_lines(before, pane) if before else lines, lines)
    language = _SOURCES[case.target.kind][1] if pane == "source" else "python"
    return {"pane": pane, "language": language, "lines": rows, "note": _note(case, pane, lines)}


def _note(case: Case, pane: str, lines: list[Line]) -> str | None:
    if pane == "lowered" and (failure := case.lowering.failure):
        shown = case.lowering.passes[case.lowering.last_whole_pass].name
        return f"Lowering failed in {failure.pass_name}. This is the function after {shown}."
    if pane == "source" and (failure := case.lowering.generated.failure):
        return f"There is no source, because {failure.pass_name} failed."
    if pane == "source" and not lines:
        return "There is no kernel, because no loop is bound to a block or thread."
    return None


def _lines(case: Case, pane: str) -> list[Line]:
    listings = _listings.setdefault(case, {})
    if pane not in listings:
        if pane == "scheduled":
            listings[pane] = tir_lines([mark_origins(case.nest.func)], case.nest)
        elif pane == "source":
            listings[pane] = source_lines(case.lowering.generated.source, case.kernels, case.nest)
        else:
            number = (
                case.lowering.last_whole_pass if pane == "lowered" else int(pane.partition(":")[2])
            )
            functions = [func for _, func in case.lowering.passes[number].mod.functions_items()]
            listings[pane] = tir_lines(functions, case.nest)
    return listings[pane]


def _marked(old: list[Line], new: list[Line]) -> list[dict[str, Any]]:
    unmatched = Counter(line.text.strip() for line in old)
    rows = []
    for line in new:
        text = line.text.strip()
        unmatched[text] -= 1
        rows.append(_row(line, "added" if unmatched[text] < 0 else None))
    return rows


def _diff(old: list[Line], new: list[Line]) -> list[dict[str, Any]]:
    if max(len(old), len(new)) > _LONGEST_DIFF:
        return _marked(old, new)
    old_texts, new_texts = ([line.text.strip() for line in lines] for lines in (old, new))
    rows = []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old_texts, new_texts).get_opcodes():
        if kind != "equal":
            rows += [_row(line, "removed") for line in old[a:b]]
        rows += [_row(line, None if kind == "equal" else "added") for line in new[c:d]]
    return rows


def _row(line: Line, change: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"text": line.text}
    if line.loops:
        row["loops"] = [id_of(loop.ref) for loop in line.loops]
    if line.stage:
        row["stages"] = [id_of(line.stage.ref)]
    if change:
        row["change"] = change
    return row
