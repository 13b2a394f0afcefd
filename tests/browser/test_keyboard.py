from playwright.sync_api import expect


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_schedule_is_made_from_the_keyboard(explore, notebook):
    user, page = explore(target="llvm"), notebook.page
    user.node("C").focus()
    press(page, "Tab")
    expect(user.loop("i")).to_be_focused()
    press(page, "ArrowDown", "Enter")
    user.choice("Split", "2").wait_for()
    press(page, "ArrowDown", "ArrowRight", "Enter")
    expect(user.loop("j_1")).to_contain_text("j_1 4")
    expect(user.loop("j_0")).to_be_focused()

    press(page, "Alt+ArrowUp")
    expect(user.loop_names).to_have_text(["j_0", "i", "j_1", "k"])
    expect(user.loop("j_0")).to_be_focused()
    press(page, "End", "ArrowLeft", " ")
    user.choice("Split", "2").wait_for()
    page.keyboard.type("16\n")
    expect(user.loop("k_1")).to_contain_text("k_1 16")

    press(page, "Enter")
    user.choice("Split", "2").wait_for()
    press(page, "f")
    expect(user.group("Fuse").get_by_role("menuitem").first).to_be_focused()
    press(page, "Escape")
    expect(user.loop("k_0")).to_be_focused()
    press(page, "Control+z")
    expect(user.loop("k")).to_be_focused()
    press(page, "Control+Shift+z")
    expect(user.loop("k_0")).to_be_focused()

    user.steps.last.focus()
    press(page, "ArrowLeft", "Delete")
    expect(user.loop_names).to_have_text(["i", "j_0", "j_1", "k_0", "k_1"])
    press(page, "Home", "ArrowRight", "F2")
    page.keyboard.type("8\n")
    expect(user.loop("j_1")).to_contain_text("j_1 8")
    expect(user.steps.nth(1)).to_be_focused()


def test_jupyterlab_hears_no_key_but_the_one_that_saves(explore, notebook):
    user, page = explore(target="llvm"), notebook.page
    page.evaluate(
        """() => {
            window.heard = [];
            jupyterapp.commands.commandExecuted.connect((_, { id }) => heard.push(id));
        }"""
    )
    shortcuts = ["a", "b", "d", "d", "x", "m", "z", "ArrowDown", "ArrowUp"]
    user.choose(user.loop("i"), "Split", "8")
    press(page, *shortcuts, "Shift+Enter")
    user.choice("Split", "2").wait_for()
    press(page, *shortcuts, "Escape", *shortcuts, "Control+s")
    page.wait_for_function("heard.length > 0")
    assert page.evaluate("heard") == ["docmanager:save"]
    expect(page.locator(".jp-Cell")).to_have_count(1)
