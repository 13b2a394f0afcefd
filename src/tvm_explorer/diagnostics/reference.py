"""Writes the rules' reference pages: `python -m tvm_explorer.diagnostics.reference docs/rules`."""

import sys
from pathlib import Path

from tvm_explorer.diagnostics.rules import MODULES

_INDEX = """\
# Rules

An **error** does not build, cannot launch or may compute wrong values. A **warning** is right, but
probably not what was meant. A **hint** is about speed. Each page's example can be pasted into a
`%%tvm_schedule` cell.

| Rule | Severity | What it means |
| --- | --- | --- |
"""


def pages() -> dict[str, str]:
    """By file name."""
    written, index = {}, _INDEX
    for module in sorted(MODULES, key=lambda module: (module.RULE.severity, module.RULE.name)):
        rule, text = module.RULE, str(module.__doc__).strip()
        note = f"<!-- Generated from {module.__name__}. -->"
        written[f"{rule.name}.md"] = f"{note}\n# {rule.name} ({rule.severity})\n\n{text}\n"
        index += f"| [{rule.name}]({rule.name}.md) | {rule.severity} | {text.splitlines()[0]} |\n"
    return {**written, "README.md": index}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, page in pages().items():
        (folder / name).write_text(page, encoding="utf-8")
