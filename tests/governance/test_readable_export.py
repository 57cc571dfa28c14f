import csv
import io

import pytest

from tests.harness.admin_pages import words
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.chats import BOTH, reply


def export(api, format, **params):
    return api.get("/v1/export", params={"owner": ALICE, "format": format, **params})


def test_the_page_has_memories_and_chats_in_plain_words_and_local_days(agent, alice):
    old = agent.remember("Keeps bees.", observed_at="2026-03-01T23:30:00Z")
    agent.remember("Keeps hens.", supersedes=[old["id"]], value={"hens": [{"name": "Dot"}]})
    ok(agent.change(agent.remember("Rides a bike."), content="Rides a horse."))
    agent.say(BOTH, reply("How about a risotto?"), timezone="Asia/Tokyo")
    alice.erase(memory_ids=[agent.remember("Has asthma.")["id"]])
    agent.remember("Collects stamps.", BOB)
    page = export(alice, "html")
    assert page.headers["content-type"].startswith("text/html")
    said = words(page)
    order = ["Keeps hens.", "name: Dot", "out of date", "Keeps bees.", "2 March 2026"]
    order += ["Other wordings", "Rides a bike.", "Your chats", "risotto", "end of the copy"]
    assert sorted(order, key=said.index) == order
    assert not any(unwanted in page.text for unwanted in ("asthma", "stamps", "mem_", "run_"))
    assert "1 March 2026" in words(export(alice, "html", timezone="Europe/Lisbon"))


def test_markup_stays_text_in_the_page(admin):
    markup = "<img src=x onerror=alert(1)>"
    admin.remember(markup, markup, value={markup: markup}, tags=[markup], readers=[markup])
    admin.say(f"Look at {markup}", owner=markup)
    page = export(admin, "html", owner=markup).text
    assert "<img" not in page and page.count("&lt;img") > 5


def test_the_spreadsheet_has_every_memory_and_no_formula(agent, alice):
    formulas = ["=1+1", "+1 555", "-2+3", "@SUM(A1)", " =cmd"]
    plain = ['Says "olá",\nand waves.', *(f"Note {n}." for n in range(205))]
    agent.remember_all([*formulas, *plain], index=False, provenance={"ref": "=A1"})
    rows = list(csv.DictReader(io.StringIO(export(alice, "csv").content.decode("utf-8-sig"))))
    assert [row["content"] for row in rows] == [*(f"'{cell}" for cell in formulas), *plain]
    assert {row["ref"] for row in rows} == {"'=A1"}


@pytest.mark.parametrize("format", ["html", "csv"])
def test_only_the_owner_or_an_admin_gets_a_readable_export(admin, agent, format):
    for api in (agent, admin.user(BOB)):
        problem(export(api, format, timezone="UTC"), 403)
    problem(export(admin, format, held=True), 422)
    problem(export(admin, format, timezone="Mars/Olympus"), 422)
    problem(export(admin, "pdf"), 422)
    assert export(admin, format).status_code == 200
