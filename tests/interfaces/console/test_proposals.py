from tests.harness.admin_pages import ADMIN, words
from tests.harness.api import ok


def test_a_change_shows_all_that_approving_it_would_do(admin, as_admin):
    memory = admin.remember("Lives in Porto.", tags=["home"])
    other = admin.remember("Keeps bees.")
    change = {"expires_at": "2099-01-02", "tags": ["old"], "metadata": {"by": "bot"}}
    ok(admin.token().change(memory, **change, pinned=True, supersedes=[other["id"]]), 202)
    page = words(as_admin.read(f"{ADMIN}/reviews"))
    for line in (
        "Its words stay as they are.",
        "Kept until: from No end date to 2 January 2099",
        "Tags: from home to old",
        'Extra details: from None to { "by": "bot" }',
        "shown to assistants: from No to Yes",
        "Marks as out of date: Keeps bees.",
    ):
        assert line in page
    assert "may be used for" not in page


def test_a_user_sees_what_a_write_would_supersede_and_pin(alice, agent, as_alice):
    old = alice.remember("Takes the night train.")
    agent.token().remember("Flies everywhere.", supersedes=[old["id"]], pinned=True)
    page = words(as_alice.read("/console/pending"))
    assert "Marks as out of date: Takes the night train." in page
    assert "Pinned" in page
