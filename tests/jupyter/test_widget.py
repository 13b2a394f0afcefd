import base64
import json
import re
from xml.etree import ElementTree

import pytest

from tvm_explorer.jupyter.picture import as_html, as_text


def test_the_widget_has_the_explorers_attributes(open_widget):
    widget = open_widget()
    widget.split("i", 16)
    assert [step.label for step in widget.steps] == ["split i ×16"]
    assert {"split", "undo", "diagnostics", "history", "layout"} <= set(dir(widget))
    assert not hasattr(widget, "splat")
    with pytest.raises(AttributeError):
        widget.steps = ()


def test_a_step_reaches_the_page_and_a_verdict_does_not_resend_the_view(open_widget):
    widget = open_widget()
    widget.split("i", 16)
    drawing = widget.get_state()["_drawing"]
    assert json.loads(drawing)["nests"][0]["root"]["name"] == "i_0"
    assert widget.diagnostics
    assert widget.get_state()["_drawing"] is drawing
    assert json.loads(widget.get_state()["_session"])["check"]["phase"] == "done"


def test_the_picture_holds_the_nest_and_never_calls_an_unchecked_kernel_clean(open_widget):
    widget = open_widget()
    widget.bind_to_grid("i", 64)
    assert "error" not in [diagnostic.severity for diagnostic in widget.diagnostics]
    state = widget.state()
    assert "  i_0 64 [blockIdx.x]\n    i_1 64 [threadIdx.x]\n      ▸ Y" in as_text(state)
    stale = {**state, "check": {**state["check"], "key": "an earlier view"}}
    assert as_text(stale).endswith("The check had not finished.")


def test_names_are_text_in_the_picture(open_widget):
    name = "<i>\"Größe\" & '行'"
    html = as_html(open_widget(name).state(), "picture")
    assert "<i>" not in html
    graph = ElementTree.fromstring(base64.b64decode(re.search('base64,(.*?)"', html)[1]))
    assert name in graph.itertext()
