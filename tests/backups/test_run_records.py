from tests.harness import runs
from tests.harness.api import ok, problem

QUOTE = "Was treated for gout last spring."


def with_records(admin, **values):
    path = runs.url(runs.start(admin), "records")
    put = [{"name": f"notes/{name}", "value": value} for name, value in values.items()]
    ok(admin.post(path, json={"put": put}))
    return path


def test_records_come_back_under_their_names_with_later_redactions_made(site):
    memory = site.admin.remember(QUOTE)
    path = with_records(site.admin, said=f"Note: {QUOTE}", other="Likes tea.")
    site.back_up("data")
    site.admin.erase(memory_ids=[memory["id"]])
    site.back_up("keys")
    with site.restored() as (_, _, restored):
        ok(restored.post(path, json={"put": [{"name": "notes/new", "value": "Go on."}]}))
        values = [record["value"] for record in restored.items(path, name="notes/")]
        assert values == ["Note: [erased]", "Likes tea.", "Go on."]


def test_a_run_that_lost_records_after_the_data_file_does_not_come_back_in_part(site):
    pruned, whole = (with_records(site.admin, old=1, new=2) for _ in range(2))
    site.back_up("data")
    ok(site.admin.post(pruned, json={"delete": ["notes/old"]}))
    site.back_up("keys")
    with site.restored() as (_, _, restored):
        problem(restored.get(pruned), 404)
        assert len(restored.items(whole)) == 2
