import pytest

from tests.harness.api import ok
from tests.harness.checks import contents, history

pytestmark = pytest.mark.slow


def test_an_older_data_file_gives_an_episode_back_without_its_erased_quote(site):
    told, left = "I am vegan. The ferry was late.", "[erased] The ferry was late."
    episode = site.admin.remember(told, kind="episode", tags=["I am vegan"])
    site.back_up("data")
    site.admin.erase(memory_ids=[site.admin.remember("I am vegan.")["id"]])
    ok(site.admin.change(episode, content="The ferry sank."))
    site.back_up("keys")
    with site.restored() as (_, service, admin):
        assert contents(history(admin, episode)) == contents(admin.search("ferry")) == [left]
        for tag, found in (("[erased]", [left]), ("I am vegan", [])):
            assert contents(admin.search("ferry", filter={"tags": [tag]})) == found
        assert service.sql("SELECT active_until FROM revisions") == [(None,)]
