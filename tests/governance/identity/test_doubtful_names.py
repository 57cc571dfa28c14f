import json

import pytest

from tests.harness.api import ALICE, ok
from tests.harness.service import Command


@pytest.mark.parametrize("field", ["owners", "read_owners", "owner_prefixes", "groups"])
@pytest.mark.parametrize("name", ["ann, bob", "user:ann user:bob", "user:ann*", "user:ann "])
def test_a_list_or_a_pattern_given_as_a_name_gets_a_warning(admin, field, name):
    body = {"role": "agent", "principal": "agent:mail", field: ["user:Ann Lee", name]}
    (warning,) = ok(admin.post("/v1/keys", json=body))["warnings"]
    assert warning.startswith(f"{field}[1]: ") and "ann" not in warning


def test_such_a_name_still_counts_as_it_is(admin):
    made = ok(admin.post("/v1/tokens", json={"owners": ["user:*"]}))
    assert "matches only itself" in made["warnings"][0]
    token = admin.with_key(made["key"])
    assert [token.write("Likes tea.", o).status_code for o in ("user:*", ALICE)] == [201, 403]


def test_the_command_warns_beside_its_output(service, admin):
    command = Command(service.services.settings.home, service.services.database.url)
    options = ("--role", "agent", "--principal", "agent:mail", "--tenant", admin.tenant.name)
    done = command.run("keys", "create", *options, "--owner", "a, b", "--json")
    assert "Warning: owners[0]: looks like several names" in done.stderr
    assert json.loads(done.stdout)["key"].startswith("msk_")
