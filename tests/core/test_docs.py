import re
from pathlib import Path

import ipywidgets
import pytest
from IPython.core.interactiveshell import InteractiveShell

from tvm_explorer.schedule.primitives import PRIMITIVES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page):
    shell = InteractiveShell.instance()
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        shell.run_cell(example, store_history=True).raise_error()
    ipywidgets.Widget.close_all()
    shell.reset()


def test_every_primitive_is_listed():
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in PRIMITIVES if f"`{name}(" not in manual] == []


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "](" in p.read_text("utf-8")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+\.(?:md|png|py))", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
