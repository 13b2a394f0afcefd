"""The whole product, as a newcomer meets it."""

import json
import re
from pathlib import Path

from browser.user import User
from playwright.sync_api import expect
from support import require

FIRST_NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "01-first-kernel.ipynb"
HAS_OPENCL = """
import pyopencl
try:
    print(any(platform.get_devices() for platform in pyopencl.get_platforms()))
except pyopencl.Error:
    print(False)
"""


def test_clicks_alone_take_a_bare_matmul_to_a_right_shared_memory_kernel(notebook):
    require(notebook.python(HAS_OPENCL) == "True", "No OpenCL device: apt install pocl-opencl-icd")
    cells = json.loads(FIRST_NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    sources = ("".join(cell["source"]) for cell in cells)
    notebook.run(next(source for source in sources if source.startswith("%%tvm_schedule")))
    notebook.python("w = _")
    user = User(notebook.page)
    expect(user.loop("k")).to_have_accessible_name("k 512, reduce")
    expect(user.verdict).to_contain_text("1 error")

    user.choose(user.loop("i"), "Tile on the grid", "16×16 threads")
    user.choose(user.loop("j_1"), "Accumulate in registers", "C")
    user.choose(user.loop("k"), "Split", "16")
    user.choose(user.loop("k_0"), "Cooperative fetch", "A")
    user.choose(user.loop("k_0"), "Cooperative fetch", "B")

    expect(user.loop("k_0")).to_have_accessible_name("k_0 32, reduce")
    expect(user.node("B_shared")).to_have_accessible_name(re.compile("shared, at C.k_0"))
    expect(user.root.get_by_role("group", name="kernel 0")).to_contain_text("shared 2 KiB")
    expect(user.code).to_contain_text("tvm_storage_sync")
    user.wait_for_verdict()
    expect(user.verdict).not_to_contain_text(re.compile("error|warning"))

    user.button("Benchmark").click()
    result = user.panel.get_by_role("row").nth(1)
    expect(result).to_contain_text("Right values")
    expect(result).to_contain_text(re.compile(r"[\d.]+ [mµ]?s.*opencl"))

    user.button("Export").click()
    user.panel.get_by_role("button", name="Copy").click()
    expect(user.panel.get_by_role("button", name="Copied")).to_be_visible()
    script = notebook.page.evaluate("navigator.clipboard.readText()")
    assert script == json.loads(notebook.python("import json; print(json.dumps(w.export()))"))

    # The notebook goes on to have the reader break the kernel.
    user.choose(user.stage("A_shared"), "Set scope", "local")
    expect(user.verdict).to_contain_text("error")
