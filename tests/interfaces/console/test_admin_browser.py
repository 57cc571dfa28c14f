"""An admin's main jobs, in a real browser."""

from playwright.sync_api import expect

from tests.harness.admin_pages import ADMIN, ORDER, furnish, pending
from tests.harness.api import ALICE, BOB, ok
from tests.harness.console import assert_accessible

expect.set_options(timeout=30_000)  # Its default of 5 s is short on a busy machine.


def sign_in(page, admin):
    page.goto("/console/sign-in")
    page.locator("[name=key]").fill(admin.key)
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{ADMIN}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_an_admin_reviews_changes_retention_and_places_a_hold(page, admin, agent, clock):
    waiting = [pending(agent, f"{ORDER} {n}") for n in range(3)]
    episode = agent.remember("Flew to Rome.", kind="episode")
    clock.advance(days=10)
    sign_in(page, admin)

    follow(page, "Reviews")
    page.get_by_role("checkbox", name=f"{ORDER} 0").check()
    page.keyboard.press("Enter")  # Decides nothing.
    assert_accessible(page)
    press(page, "Reject selected…")
    press(page, "Reject for good")
    expect(page.get_by_text("Rejected 1 memory.")).to_be_visible()
    page.get_by_label("Select all on this page").check()
    press(page, "Approve selected")
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert [admin.read(memory).status_code for memory in waiting] == [404, 200, 200]

    follow(page, "Retention")
    follow(page, "Add a rule")
    page.get_by_label("How long").fill("7")
    page.get_by_label("An episode").check()
    assert_accessible(page)
    press(page, "Preview the effect")
    expect(page.get_by_text("1 record would be deleted at once")).to_be_visible()
    assert_accessible(page)
    assert admin.read(episode).status_code == 200
    page.get_by_label("I mean this.").check()
    press(page, "Save and delete 1 record")
    expect(page.get_by_text("Version 1 is in force.")).to_be_visible()
    assert admin.read(episode).status_code == 404

    follow(page, "People")
    follow(page, ALICE)
    follow(page, "Place a hold")
    page.get_by_label("Reason").fill("A dispute over a refund.")
    press(page, "Place the hold")
    expect(page.get_by_text("The hold is in force.")).to_be_visible()
    assert [hold["owner"] for hold in admin.items("/v1/holds")] == [ALICE]
    page.get_by_text("Release", exact=True).click()
    assert_accessible(page)
    press(page, "Yes, release")
    expect(page.get_by_text("No hold is in force")).to_be_visible()


def test_an_admin_goes_from_part_of_a_name_to_the_source_of_a_wrong_answer(page, admin, agent):
    cited = {"provenance": {"source": "document", "ref": "wiki/7"}}
    wrong = agent.remember("Prefers window seats.", **cited)
    other = agent.remember("Keeps bees.", BOB, **cited)
    ok(agent.post("/v1/context", json={"owners": [ALICE], "query": "seat"}))
    sign_in(page, admin)
    page.get_by_label("Find a person").fill("ali")
    press(page, "Find")
    follow(page, ALICE)
    assert_accessible(page)
    page.go_back()  # Sends nothing again.
    follow(page, ALICE)
    follow(page, "Shown to models")
    page.get_by_role("link", name="Prefers window seats.").click()
    follow(page, "Correct")
    assert_accessible(page)
    page.get_by_label("What it should say").fill("Prefers aisle seats.")
    press(page, "Save the correction")
    expect(page.get_by_text("It is corrected.")).to_be_visible()
    assert ok(admin.read(wrong))["content"] == "Prefers aisle seats."
    follow(page, "wiki/7")
    press(page, "Erase all from this source…")
    expect(page.get_by_text("Keeps bees.")).to_be_visible()
    assert_accessible(page)
    press(page, "Erase for good")
    expect(page.get_by_text("Download the receipt")).to_be_visible()
    assert admin.read(other).status_code == 404


def test_charts_graphs_and_tables_are_accessible(page, admin):
    things = furnish(admin, "-" + "w" * 120)
    sign_in(page, admin)
    for place in ("", f"/runs/{things.run['id']}", "/audit"):
        page.goto(ADMIN + place)
        assert_accessible(page)
