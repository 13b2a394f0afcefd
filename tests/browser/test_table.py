"""The table of a model's kernels, and of a cell's classic schedules."""

import runpy

from playwright.sync_api import expect

MODEL = """%%tvm_schedule --target opencl
mod = tvm.IRModule({
    "small": te.create_prim_func(chain(["Y"], te.var("n"))),
    "product": te.create_prim_func(matmul(16)),
})
"""
CLASSIC = """%%tvm_schedule --target llvm
A, B, C = matmul(16)
plain = te.create_schedule(C.op)
s = te.create_schedule(C.op)
s[C].split(C.op.axis[0], factor=4)
"""


def test_a_model_is_sorted_opened_scheduled_and_exported(notebook):
    notebook.run(MODEL)
    notebook.python("w = _")
    page = notebook.page
    table = page.get_by_role("region", name="Kernels")
    names = table.locator("tbody button")
    expect(table.get_by_role("status")).to_have_text("2 with errors")
    table.get_by_role("button", name="FLOPs").click()
    expect(names).to_have_text(["product", "small"])
    table.get_by_label("n", exact=True).fill("100000")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["small", "product"])
    table.get_by_label("Target").fill("no such target")
    page.keyboard.press("Enter")
    expect(table.get_by_role("alert")).to_be_visible()
    expect(table.get_by_label("Target")).to_have_value("opencl")

    names.first.press("Enter")
    explorer = page.get_by_role("region", name="TVM Explorer")
    explorer.get_by_role("button", name="and bind it").first.click()
    expect(table.get_by_role("status")).to_have_text("1 with errors")
    table.get_by_role("button", name="Schedule all").click()
    expect(table.get_by_role("status")).to_have_text("No problems")
    with page.expect_download() as download:
        table.get_by_role("button", name="Export").click()
    module = runpy.run_path(str(download.value.path()))["mod"]
    assert all("threadIdx.x" in module[name].script() for name in ("small", "product"))


def test_a_cells_schedules_are_picked_by_a_click(notebook):
    notebook.run(CLASSIC)
    notebook.python("w = _")
    loops = notebook.page.get_by_role("tree").get_by_role("treeitem")
    expect(loops.first).to_contain_text("i_0")
    notebook.page.get_by_role("button", name="1: plain").click()
    expect(loops.first).not_to_contain_text("i_0")
