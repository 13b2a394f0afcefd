from playwright.sync_api import expect

TILED = "w.tile_on_grid('i', (8, 8))"


def rows(user):
    return user.panel.locator("tbody tr")


def test_the_browsers_gpu_checks_and_times_a_kernel(explore, notebook):
    # Two kernels with an intermediate between them, and tensors of more than one message.
    user = explore("chain(['Y', 'Z'], 1_100_000)", "w.bind_to_grid('Y.i'); w.bind_to_grid('Z.i')")
    picker = user.root.get_by_role("combobox", name="Target")
    picker.hover()
    expect(picker.locator("optgroup[label='Browser · runs in this page']")).to_have_count(1)
    expect(picker.locator("optgroup[label='CPU · runs here']")).to_have_count(1)
    picker.select_option(label="This browser's GPU")
    user.button("Benchmark").click()
    expect(rows(user).first).to_contain_text("Right values")
    expect(rows(user).first).to_contain_text("the browser's WebGPU")
    expect(user.button("Benchmark")).to_be_visible()
    assert notebook.python("print(w.results.median_s[0] > 0, w.benchmark())") == "True None"
    expect(rows(user)).to_have_count(2)


def test_a_sweep_is_drawn_and_a_click_on_a_result_restores_it(explore):
    user = explore(steps=TILED)
    user.button("Sweep").click()
    user.root.get_by_role("textbox", name="i_1").fill("many")
    user.button("Run").click()
    expect(user.notice).to_contain_text("i_1 needs values")
    user.root.get_by_role("textbox", name="i_1").fill("4, 64")
    user.root.get_by_role("textbox", name="j_1").fill("4..8")
    user.button("Run").click()
    expect(user.panel.locator("[id^=result-]")).to_have_count(4)
    user.panel.locator("#result-2").click()
    expect(user.steps.nth(1)).to_contain_text("split i ×64")
    user.button("Speed-up").click()
    expect(user.panel.locator("[id^=result-]")).to_have_count(3)
    user.button("Table").click()
    expect(rows(user).first).to_contain_text("512")
    user.button("i_1=4, j_1=8").click()
    expect(user.steps.nth(1)).to_contain_text("split i ×4")


def test_auto_schedule_and_tune_give_steps(explore):
    user = explore(target="llvm")
    user.button("Auto-schedule").click()
    expect(user.steps.last).to_contain_text("initialise C")
    user.button("Tune").click()
    user.root.get_by_role("spinbutton", name="Seconds").fill("2")
    user.button("Run").click()
    expect(rows(user).first).to_contain_text("tuned")
    expect(rows(user).first).to_have_attribute("aria-current", "true")


def test_a_job_that_fails_says_why(explore):
    user = explore("chain(['Y'], 2**40)", target="llvm")
    user.button("Benchmark").click()
    expect(user.notice).to_contain_text("do not fit")
