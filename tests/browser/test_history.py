import re

from playwright.sync_api import expect

STEPS = "w.split('i', 8)\nw.unroll('i_1')\nw.split('k', 4)"


def test_undo_redo_and_jump(explore):
    user = explore(steps=STEPS, target="llvm")
    expect(user.button("Redo")).to_be_disabled()
    user.button("Undo").click()
    expect(user.loop_names).to_have_text(["i_0", "i_1", "j", "k"])
    user.button("Redo").click()
    expect(user.loop("k_1")).to_be_visible()
    user.steps.first.click()
    expect(user.loop_names).to_have_text(["i", "j", "k"])
    expect(user.steps).to_have_count(4)
    user.steps.nth(2).click()
    expect(user.loop("i_1")).to_contain_text("unrolled")
    expect(user.steps.nth(2)).to_have_attribute("aria-current", "step")


def test_later_steps_replay_after_an_edit_and_are_marked_after_a_delete(explore, notebook):
    user = explore(steps=STEPS, target="llvm")
    user.button("Edit or delete step 1").click()
    notebook.page.keyboard.type("0\n")
    expect(user.notice).to_be_visible()
    user.root.get_by_label("New value").fill("16")
    user.button("Change").click()
    expect(user.loop("i_1")).to_have_accessible_name("i_1 16, spatial, unrolled")

    user.button("Edit or delete step 1").click()
    user.button("Delete step").click()
    expect(user.loop_names).to_have_text(["i", "j", "k_0", "k_1"])
    expect(user.root.locator("[data-refused]")).to_have_text(["unroll i_1"])
    user.button("Edit or delete step 1").click()
    expect(user.root.get_by_role("form")).to_contain_text(re.compile("no longer applies.*i_1"))


def test_branches_are_kept_named_compared_and_switched_to(explore, notebook):
    user = explore(steps="w.tile_on_grid('i', (8, 8))")
    user.steps.first.click()
    user.choose(user.loop("i"), "Tile on the grid", "16×16 threads")
    user.open_tab("Variants")
    user.panel.get_by_role("textbox").fill("<i>wide</i>")
    user.button("Keep as a variant").click()
    wide = user.panel.get_by_role("row", name="<i>wide</i>")
    expect(wide).to_be_visible()
    user.panel.get_by_role("row", name="Unnamed").get_by_role("button", name="Switch to").click()
    expect(user.loop("i_1")).to_contain_text("i_1 8")

    wide.get_by_role("button", name="Compare").click()
    comparison = user.root.get_by_role("dialog", name="Comparison")
    expect(comparison).to_contain_text("threads 8×8 → 16×16")
    expect(comparison.get_by_role("group", name="Current")).to_contain_text("i_1 8")
    expect(comparison.get_by_role("group", name="<i>wide</i>")).to_contain_text("i_1 16")
    comparison.get_by_role("combobox").select_option("code")
    expect(comparison.get_by_role("region").last).to_contain_text('"threadIdx.x", 16')
    notebook.page.keyboard.press("Escape")
    expect(comparison).to_have_count(0)
