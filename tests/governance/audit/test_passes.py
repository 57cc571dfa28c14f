import pytest

from memory_api.governance.audit import chain
from tests.harness.service import serving

pytestmark = pytest.mark.slow

UNCHAINED = "SELECT count(*) FROM audit_entries WHERE sequence IS NULL"


@pytest.fixture
def own(tmp_path, own_database):
    with serving(tmp_path, own_database) as service:
        yield service


def test_a_pass_visits_the_tenants_with_new_entries_and_one_idle_tenant_in_turn(own, monkeypatch):
    admins = [own.new_tenant() for _ in range(6)]
    ids, passes, extend = [a.tenant.id for a in admins], chain.Passes(own.services), chain.extend

    def visited(failing=None):
        seen = []

        def noting(services, tenant):
            seen.append(ids.index(tenant.id))
            if seen[-1] == failing:
                raise OSError
            return extend(services, tenant)

        monkeypatch.setattr(chain, "extend", noting)
        passes.run()
        return sorted(seen)

    assert visited() == [0, 1, 2, 3, 4, 5]
    assert [visited() for _ in range(7)] == [[0], [1], [2], [3], [4], [5], [0]]
    for n in (3, 5):
        admins[n].remember("Likes tea.", index=False)
    assert own.sql(UNCHAINED) != [(0,)]
    assert visited(failing=1) == [1, 3, 5]
    assert own.sql(UNCHAINED) == [(0,)]
    assert visited() == [1, 2]
    for admin in admins:
        admin.close()
