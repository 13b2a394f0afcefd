import re

from playwright.sync_api import expect

SHARED = """
w.tile_on_grid('i', (8, 8))
w.split('k', 8)
w.cooperative_fetch('C', 'A', 'k_0')
"""
LONG_CHAIN = "chain([f'S{n}' for n in range(30)])"


def test_hover_lights_the_same_thing_in_every_pane(explore):
    user = explore(steps=SHARED)
    lit_lines = user.code.locator("[data-lit]")
    user.node("A_shared").hover()
    expect(user.stage("A_shared")).to_have_attribute("data-lit", "true")
    expect(lit_lines).to_have_text([re.compile(r"A_shared\[.*\] = A")])
    user.loop("k_1").hover()
    expect(user.node("C")).to_have_attribute("data-lit", "true")
    expect(lit_lines.first).to_contain_text("for k_1 in")
    user.code.get_by_text("k_0 in range").hover()
    expect(user.root.locator("[role=treeitem][data-lit] .tx-name")).to_have_text(["k_0"])

    user.root.get_by_label("Code to show").select_option("source")
    expect(user.code).to_contain_text("__kernel")
    user.code.get_by_text("int k_1 = 0").click()
    expect(user.loop("k_1")).to_have_attribute("aria-selected", "true")
    expect(user.node("C")).to_have_attribute("data-selected", "true")


def test_the_code_pane_shows_any_pass_and_follows_the_steps(explore):
    user = explore(steps=SHARED)
    picker = user.root.get_by_label("Code to show")
    picker.select_option(label="FlattenBuffer")
    expect(user.code.locator("[data-change=removed]").first).to_be_attached()
    expect(user.code.locator("[data-change=added]").first).to_be_attached()
    picker.select_option("scheduled")
    expect(user.code).to_contain_text("sblock")
    user.choose(user.loop("k_1"), "Transform", "Unroll")
    expect(user.code.locator("[data-change=added]")).to_have_text([re.compile("k_1 in T.unroll")])
    expect(user.root.locator("[role=treeitem][data-changed] .tx-name")).to_have_text(["k_1"])


def test_long_code_is_drawn_only_where_it_is_seen(explore):
    pragmas = "w.annotate('i', 'pragma_unroll_explicit', 1)\nw.unroll('i')"
    user = explore("chain(['Y'], 2000)", pragmas, "llvm")
    expect(user.code).to_contain_text("[3] =")
    user.code.evaluate("(pane) => pane.scrollTo(0, pane.scrollHeight)")
    expect(user.code.get_by_text("[1999] =")).to_be_in_viewport()
    assert user.code.locator(".tx-line").count() < 100


def test_a_selected_loop_shows_its_origin(explore):
    user = explore(steps="w.fuse('i', 'j')\nw.split('i_j_fused', 32)")
    user.loop("i_j_fused_1").click()
    origin = user.root.get_by_role("group", name="Origin of i_j_fused_1")
    expect(origin.locator(".tx-axis")).to_have_text(
        ["i 64", "j 64", "i_j_fused 4096", "i_j_fused_1 32"]
    )
    expect(origin.locator(".tx-made-by")).to_have_text(["fuse", "split"])


def test_scroll_and_selection_survive_a_step(explore, notebook):
    user = explore(LONG_CHAIN, target="llvm")
    user.wait_for_verdict()
    row = user.root.get_by_role("treeitem", name=re.compile("^i ")).nth(20)
    row.click()
    user.choice("Split", "8").wait_for()
    panes = user.root.locator(".tx-panes > .tx-pane:not(.tx-preview) .tx-scroll")
    offsets = "(panes) => panes.map((pane) => pane.scrollTop)"
    before = panes.evaluate_all(offsets)
    assert all(before), "selecting scrolls every pane to the loop"
    user.choice("Split", "8").click()
    expect(user.loop("i_0")).to_have_attribute("aria-selected", "true")
    notebook.python("w.split('S25.i', 4)")
    expect(user.steps).to_have_count(3)
    user.wait_for_verdict()
    assert panes.evaluate_all(offsets) == before
    expect(user.loop("i_0").first).to_have_attribute("aria-selected", "true")


def test_a_problem_is_marked_in_every_pane_and_its_fix_mends_it(explore):
    user = explore()
    expect(user.loop("i")).to_have_accessible_name(re.compile("error$"))
    expect(user.node("C")).to_have_accessible_name(re.compile("error$"))
    expect(user.code.locator("[data-severity=error]").first).to_contain_text("for i, j, k")
    user.verdict.click()
    expect(user.panel).to_contain_text("unbound-loop")
    user.button("Show where").click()
    expect(user.stage("C")).to_have_attribute("aria-selected", "true")
    user.root.get_by_role("tree").get_by_role("button", name="bind").first.click()
    expect(user.root.get_by_role("group", name="kernel 0")).to_be_visible()
    user.wait_for_verdict()
    expect(user.root.locator("[data-severity=error]")).to_have_count(0)


def test_when_lowering_fails_the_last_pass_that_worked_is_shown(explore, notebook):
    notebook.python("X = te.placeholder((te.var('m') + te.var('n'),), name='X')")
    user = explore("[X, te.compute(X.shape, lambda i: X[i] + 1, name='Y')]", target="llvm")
    expect(user.root).to_contain_text("Lowering failed in MakePackedAPI")
    expect(user.code).to_contain_text("for i in")
    said = user.root.locator("details pre")
    expect(said).to_be_hidden()
    user.root.get_by_text("What TVM said").click()
    expect(said).to_be_visible()
    user.root.get_by_role("button", name="scalar argument").click()
    expect(user.root).not_to_contain_text("Lowering failed")


def test_the_target_is_picked_or_typed_and_the_gauges_follow(explore, notebook):
    user = explore(steps="w.tile_on_grid('i', (32, 32))", target="nvidia/nvidia-a100")
    threads = user.root.locator(".tx-gauge", has_text="threads")
    expect(threads).to_have_text("threads 32×32 / 1024")
    picker = user.root.get_by_role("combobox", name="Target")
    picker.select_option(label="WebGPU")
    expect(threads).to_have_text("threads 32×32 / 256")
    expect(threads).to_have_attribute("data-over", "true")

    user.button("Type a target").click()
    notebook.page.keyboard.type("abacus\n")
    expect(user.notice).to_contain_text("abacus")
    expect(picker).to_have_value("webgpu")
    user.root.get_by_role("textbox").fill("opencl -device=mali")
    notebook.page.keyboard.press("Enter")
    expect(picker).to_have_value("opencl -device=mali")


def test_a_benchmark_asks_for_symbolic_sizes_and_can_be_cancelled(explore, notebook):
    user = explore("matmul(te.var('n'))", target="llvm")
    user.button("Benchmark").click()
    user.root.get_by_role("spinbutton", name="n").fill("2048")
    user.button("Run").click()
    expect(user.root.get_by_role("status")).to_be_visible()
    user.button("Cancel").click()
    user.button("Benchmark").click()
    expect(user.panel.get_by_role("row")).to_have_count(0)
    notebook.page.keyboard.type("32\n")
    expect(user.panel.get_by_role("row").nth(1)).to_contain_text("Right values")


def test_names_are_text_everywhere(explore, notebook):
    name = "<b>\"Größe\"&'行'</b>"
    user = explore(f"chain([{name!r}, 'Y'])")
    expect(user.stage(name)).to_contain_text(name)
    expect(user.node(name)).to_contain_text(name)
    expect(user.root.locator(".tx-problem").first).to_contain_text(name)
    user.drag(user.node(name), user.loop("i").last)
    expect(user.steps.last).to_contain_text(name)
    user.stage(name).click()
    expect(user.menu).to_have_accessible_name(re.compile("Größe"))
    expect(notebook.page.locator(".tvm-picture pre")).to_contain_text(name)


def test_it_follows_the_dark_theme_and_fits_in_800_pixels(explore, notebook):
    user, page = explore(steps=SHARED), notebook.page
    size = page.viewport_size
    try:
        page.set_viewport_size({"width": 800, "height": 900})
        notebook.command("apputils:change-theme", theme="JupyterLab Dark")
        expect(user.root).to_have_css("background-color", "rgb(33, 33, 33)")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        user.loop("k_0").click()
        for part in (
            user.menu,
            user.button("Export"),
            user.code,
            user.root.get_by_role("tab").last,
        ):
            expect(part).to_be_in_viewport(ratio=0.99)
    finally:
        page.set_viewport_size(size)
        notebook.command("apputils:change-theme", theme="JupyterLab Light")
        expect(user.root).to_have_css("background-color", "rgb(255, 255, 255)")
