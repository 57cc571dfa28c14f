"""A read never asks the bucket, so it must tell a rollback from the database alone."""

import shutil
import subprocess

from memory_api.core.bucket import Bucket
from memory_api.core.settings import Settings
from memory_api.db import embedded
from memory_api.ops.readiness import require_ready
from memory_api.ops.startup import load_models, open_services
from memory_api.store.ledger import applied
from tests.harness.api import ALICE, Api, problem
from tests.harness.citus import skip_on_citus
from tests.harness.postgres import create_database, throwaway_server
from tests.harness.service import serving


def test_a_first_start_does_not_look_like_a_restore(tmp_path, postgres, bucket_url, relay):
    given = Settings(home=tmp_path, database_url=create_database(postgres), ledger_url=bucket_url)
    with open_services(given) as services:
        load_models(services)
        relay.calls.clear()
        require_ready(services)
        assert relay.calls == []


def test_a_standby_that_fell_behind_after_it_was_checked_is_checked_again_when_promoted(
    tmp_path, bucket_url
):
    (home := tmp_path / "database").mkdir()
    with throwaway_server(home):
        pass
    url, data, bucket = (
        embedded.start_detached(home),
        embedded.data_folder(home),
        Bucket(bucket_url),
    )
    try:
        with serving(tmp_path, url, ledger_url=bucket_url) as first, first.new_tenant() as admin:
            memory, before = admin.remember("Has asthma."), bucket.get("head")
            embedded.stop(home)
            subprocess.run(["cp", "-a", data, tmp_path / "standby"], check=True)  # With its owner.
            embedded.start_detached(home)
            with serving(tmp_path, url, ledger_url=bucket_url) as second:
                with Api(second.url, admin.key) as other:
                    other.erase(owner=ALICE)
                after = bucket.get("head")
            embedded.stop(home)
            shutil.rmtree(data)
            (tmp_path / "standby").rename(data)
            (data / "standby.signal").touch(0o644)
            embedded.start_detached(home)

            # The first server meets the standby before the erasure, which never reaches that.
            bucket.put("head", before)
            first.services.catch_up(first.services)
            bucket.put("head", after)
            first.sql("SELECT pg_promote()")
            problem(admin.read(memory), 404)
    finally:
        embedded.stop(home)


def test_a_crash_cannot_lose_the_commit_of_an_entry(deployment):
    services = deployment.service.services
    for given, used in (("off", "on"), ("remote_apply", "remote_apply")):
        with services.database.connection() as connection, connection.transaction():
            connection.execute(f"SET LOCAL synchronous_commit = {given}")
            ledger = services.ledger
            applied.append(connection, ledger, [ledger.beginning(services.clock())])
            assert connection.execute("SHOW synchronous_commit").fetchone() == (used,)


def test_a_request_in_the_middle_of_a_restore_is_told_to_retry(deployment):
    skip_on_citus(deployment.database_url, "a dump is loaded into a new database")
    admin = deployment.service.new_tenant()
    memory = admin.remember("Has asthma.")
    deployment.service.sql("DROP TABLE chunks, memsteward_keys.record_keys")
    assert "restored" in problem(admin.read(memory), 503)["detail"]
