import re

import pytest

from tests.harness.admin_pages import ADMIN, words
from tests.harness.api import ALICE, ok

NEW, AGENT = f"{ADMIN}/keys/new", {"role": "agent", "principal": "agent:mail"}


@pytest.mark.parametrize(
    ("field", "typed", "mend"),
    [
        ("owners", "a, b", "Put each on its own line"),
        ("owners", "user:a user:b", "Put each on its own line"),
        ("owners", "user:*", "under “Owner prefixes”"),
        ("owner_prefixes", "user:*", "Leave it out"),
        ("read_owners", "team:*", "Write each name in full"),
        ("groups", "a;b", "Put each on its own line"),
    ],
)
def test_a_list_or_a_pattern_is_not_taken_as_a_name(admin, as_admin, field, typed, mend):
    page = as_admin.submit(NEW, **AGENT, **{field: f"fine\n{typed}"})
    assert (page.request.method, page.status_code) == ("GET", 422)
    assert mend in page.text.partition(f'id="{field}-error"')[2].partition("</p>")[0]
    assert f"fine {typed}" in words(page) and len(admin.items("/v1/keys")) == 1


def test_a_secret_is_shown_once_after_a_redirect_and_is_in_no_address_or_cookie(admin, as_admin):
    page = as_admin.submit(NEW, **AGENT, owners=ALICE, read_owners="team:ops")
    secret = re.search(r"msk_[\w-]+", page.text)[0]
    assert page.request.method == "GET" and not page.url.query
    assert secret not in str(page.history[0].headers) and secret not in as_admin.read(page.url)
    made = admin.with_key(secret)
    assert ok(made.get("/v1/whoami"))["read_owners"] == ["team:ops"]
    assert [made.write("Tea.", owner).status_code for owner in (ALICE, "team:ops")] == [201, 403]
