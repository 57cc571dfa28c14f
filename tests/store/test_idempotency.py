from tests.harness.api import ALICE, ok

BODY = {"owner": ALICE, "content": "My PIN is 7731."}


def send(api, key, **changes):
    return api.post("/v1/memories", json=BODY | changes, headers={"Idempotency-Key": key})


def test_the_hash_of_a_body_cannot_be_worked_out_without_its_key(service, admin):
    for key in ("one", "two"):
        ok(send(admin, key))
    hashes = "SELECT DISTINCT body_hash FROM idempotency_records WHERE tenant_id = %s"
    assert len(service.sql(hashes, [admin.tenant.id])) == 2


def test_a_request_that_release_0_1_0_carried_out_can_be_repeated(service, admin):
    first = ok(send(admin, "one"))
    old = [admin.tenant.keys.digest("request", BODY), admin.tenant.id]
    service.sql("UPDATE idempotency_records SET body_hash = %s WHERE tenant_id = %s", old)
    assert ok(send(admin, "one")) == first
    assert ok(send(admin, "one", content="Likes tea."), 422)["code"] == "idempotency_key_reused"
