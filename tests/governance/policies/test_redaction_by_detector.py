import pytest

from tests.harness.api import ok, problem

MAIL, PHONE, CARD = "dana@example.org", "+44 20 7946 0958", "4111 1111 1111 1111"
TEXT = f"Write to {MAIL} or call {PHONE}. Her card is {CARD}."


def put(admin, *targets):
    rules = [
        {"name": f"r{n}", "when": "true", "action": "redact", **fields}
        for n, fields in enumerate(targets)
    ]
    return admin.put("/v1/policies/write", json={"rules": rules})


@pytest.mark.parametrize(
    ("targets", "kept"),
    [
        ({"detectors": ["email"]}, [PHONE, CARD]),
        ({"detectors": ["phone"]}, [MAIL, CARD]),
        ({"detectors": ["email"], "categories": ["identifier"]}, [PHONE]),
    ],
)
def test_a_rule_redacts_only_what_it_names_in_memories_and_in_the_chat(admin, agent, targets, kept):
    saved = ok(put(admin, targets))
    assert saved["warnings"] == [] and targets.items() <= saved["rules"][0].items()
    memory = agent.remember(TEXT, metadata={"note": TEXT}, subjects=[MAIL])
    run = ok(agent.chat(TEXT))["run_id"]
    log = agent.get(f"/v1/runs/{run}/messages").text
    for text in (memory["content"], memory["metadata"]["note"], log):
        assert [part for part in (MAIL, PHONE, CARD) if part in text] == kept
    assert memory["subjects"] == [MAIL]


@pytest.mark.parametrize("detectors", [[], "email", ["e-mail"], ["religion"], ["contact"], [{}]])
def test_a_detector_that_cannot_be_redacted_is_refused(admin, detectors):
    assert "`detectors`" in problem(put(admin, {"detectors": detectors}), 422)["detail"]


def test_a_detector_is_shadowed_by_its_category_and_not_by_its_sibling(admin):
    assert ok(put(admin, {"detectors": ["email"]}, {"detectors": ["phone"]}))["warnings"] == []
    (warning,) = ok(put(admin, {"detectors": ["email"]}, {"categories": ["contact"]}))["warnings"]
    assert warning["rule"] == "r0" and "shadowed" in warning["message"]
