"""The widget among others, after a reload, and without its kernel."""

import json

from browser.user import User
from playwright.sync_api import expect


def wait_for_picture(notebook, text):
    """The picture is hidden beside a live widget, but it is there."""
    expect(notebook.page.locator(".tvm-picture")).to_contain_text(text)
    expect(notebook.page.locator(".tvm-picture")).to_be_hidden()


def test_two_views_share_the_schedule_and_another_widget_has_its_own(notebook):
    opened = "tvm_explorer.explore(matmul(), target='llvm')"
    notebook.run(f"w = {opened}\nw", "w", f"other = {opened}\nother")
    first, second, other = (User(notebook.page, index) for index in range(3))
    first.choose(first.loop("i"), "Split", "8")
    second.choose(second.loop("k"), "Split", "4")
    other.choose(other.loop("j"), "Split", "2")
    expect(other.loop_names).to_have_text(["i", "j_0", "j_1", "k"])
    for view, selected in [(second, "k_0"), (first, "i_0")]:
        view.root.scroll_into_view_if_needed()
        expect(view.loop_names).to_have_text(["i_0", "i_1", "j", "k_0", "k_1"])
        expect(view.root.get_by_role("treeitem", selected=True)).to_contain_text(selected)
    notebook.python("other.close()")


def test_the_state_outlives_the_page_and_the_picture_outlives_the_kernel(
    explore, notebook, open_notebook
):
    user = explore()
    user.choose(user.loop("i"), "Split", "8")
    wait_for_picture(notebook, "i_1 8")
    notebook.save()
    notebook.python("w.split('j', 4)")
    notebook.reload()
    expect(user.loop_names).to_have_text(["i_0", "i_1", "j_0", "j_1", "k"])
    wait_for_picture(notebook, "j_1 4")

    user.choose(user.loop("k"), "Split", "2")
    wait_for_picture(notebook, "k_1 2")
    wait_for_picture(notebook, "No loop of C is bound")
    saved = notebook.save()

    trusted = open_notebook("trusted", json.dumps(saved))
    expect(trusted.page.get_by_text("model not found")).to_be_attached()
    expect(trusted.page.get_by_text("model not found")).to_be_hidden()
    expect(trusted.page.locator(".tvm-picture")).to_be_visible()
    trusted.close()

    # Changed by another hand, the copy is untrusted, as a downloaded notebook is.
    saved["cells"][0]["source"] = "# From someone else"
    copy = open_notebook("copy", json.dumps(saved))
    picture = copy.page.locator(".tvm-picture")
    expect(picture).to_be_visible()
    expect(picture).to_contain_text("k_1 2 reduce")
    expect(picture).to_contain_text("No loop of C is bound")
    assert picture.get_by_role("img").evaluate("(image) => image.naturalWidth") > 100
    expect(copy.page.locator(".tvm-explorer")).to_have_count(0)
    copy.close()


def test_tab_completes_the_explorers_methods_on_the_widget(explore, notebook):
    explore(target="llvm")
    matches = notebook.page.evaluate(
        """async () => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const reply = await kernel.requestComplete({ code: "w.cache_", cursor_pos: 8 });
            return reply.content.matches;
        }"""
    )
    assert {"cache_read", "cache_write"} <= {match.rpartition(".")[2] for match in matches}
