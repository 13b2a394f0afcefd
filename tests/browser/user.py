"""What a user does to one view of the widget, found by roles and labels as they would find it."""

import re

from playwright.sync_api import expect


def _literally(name):
    """Playwright writes patterns between slashes, in selectors where quotes mean something."""
    return "".join(c if c.isalnum() else f"\\u{ord(c):04x}" for c in name)


class User:
    def __init__(self, page, index=0):
        self.page = page
        self.root = page.locator(".tvm-explorer").nth(index)
        self.menu = self.root.get_by_role("menu")
        self.notice = self.root.get_by_role("alert")
        self.panel = self.root.get_by_role("tabpanel")
        self.steps = self.root.get_by_role("toolbar", name="Steps").locator(".tx-jump")
        self.code = self.root.get_by_role("region", name="Code", exact=True)
        self.verdict = self.root.locator(".tx-verdict")
        self.loop_names = self.root.locator("[role=treeitem][data-loop] .tx-name")

    def loop(self, name):
        return self.root.get_by_role("treeitem", name=re.compile(f"^{_literally(name)} "))

    def stage(self, name):
        return self.root.get_by_role("treeitem", name=re.compile(f"^stage {_literally(name)},"))

    def node(self, name):
        graph = self.root.get_by_role("group", name="Stage graph")
        return graph.get_by_role("button", name=re.compile(f"^{_literally(name)},"))

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def group(self, label):
        return self.menu.get_by_role("group", name=label, exact=True)

    def choice(self, group, label):
        return self.group(group).get_by_role("menuitem", name=label, exact=True)

    def choose(self, row, group, label):
        row.click()
        self.choice(group, label).click()
        self.wait_for_python()

    def open_tab(self, name):
        self.root.get_by_role("tab", name=name).click()

    def pick_up(self, element):
        element.hover()
        box = element.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] / 2 + 12, box["y"] + box["height"] / 2)

    def drag(self, element, onto):
        self.pick_up(element)
        onto.hover()
        self.page.mouse.up()

    def wait_for_python(self):
        expect(self.root).to_have_attribute("aria-busy", "false")

    def wait_for_verdict(self):
        expect(self.root).to_have_attribute("data-check", "done")
