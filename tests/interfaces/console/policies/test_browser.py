"""A policy admin's first rule, in a real browser."""

from playwright.sync_api import expect

from tests.harness.admin_pages import ADMIN
from tests.harness.console import assert_accessible

expect.set_options(timeout=30_000)


def test_a_newcomer_mends_a_mistake_goes_back_and_saves_a_rule(page, admin, agent):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    page.goto(f"{ADMIN}/policies/write")
    page.get_by_label("Key").fill(admin.key)
    press("Sign in")
    page.get_by_role("link", name="Remove e-mail addresses").wait_for()
    assert_accessible(page)
    page.get_by_role("link", name="Remove e-mail addresses").click()
    page.get_by_label("Orders to the agent").check()
    press("Preview the effect")
    expect(page.get_by_text("cannot be cut out")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Orders to the agent").uncheck()
    press("Preview the effect")
    expect(page.get_by_text("Remove e-mail addresses from every write.").first).to_be_visible()
    assert_accessible(page)
    press("Keep editing")
    expect(page.get_by_label("E-mail addresses")).to_be_checked()
    page.go_back()
    press("Save the policy")
    expect(page.get_by_text("Version 1 is in force.")).to_be_visible()
    assert agent.remember("Write to dana@example.org.")["content"] == "Write to [redacted]."
