import pytest

from memory_api.core.ids import Ref
from tests.harness.api import ok, problem
from tests.harness.checks import path


@pytest.mark.parametrize(
    "damage",
    [
        "sealed = set_byte(sealed, 30, get_byte(sealed, 30) # 1)",
        "sealed = ''",
        "key_id = 1",
        "(sealed, key_id) = "
        "(SELECT sealed, key_id FROM revisions WHERE space = %(space)s AND record_id <> %(id)s)",
    ],
    ids=["flipped", "emptied", "keyless", "swapped"],
)
def test_a_damaged_record_is_reported_spoils_no_other_and_can_be_erased(service, admin, damage):
    damaged, intact = admin.remember_all(["Has asthma.", "Likes tea."])
    service.sql(
        f"UPDATE revisions SET {damage} WHERE space = %(space)s AND record_id = %(id)s",
        Ref.parse(damaged["id"], "mem")._asdict(),
    )
    problem(admin.read(damaged), 500, "damaged_record")
    assert admin.search("asthma") == admin.items("/v1/memories") == [intact]
    assert ok(admin.delete(path(damaged)))["status"] == "completed"
    problem(admin.read(damaged), 404)
