import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from memory_api.core.bucket import Bucket, BucketAway
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings


def test_objects_are_kept_listed_in_order_and_deleted(bucket_url):
    bucket, neighbour = Bucket(bucket_url), Bucket(f"{bucket_url}-other")
    for name in ("a/2", "a/1", "a/3", "b"):
        bucket.put(name, name.encode())
    neighbour.put("a/4", b"")
    bucket.delete("a/3")

    assert (bucket.get("a/1"), bucket.get("a/3")) == (b"a/1", None)
    assert list(bucket.names("a/")) == ["a/1", "a/2"]
    assert list(bucket.names("a/", after="a/1")) == ["a/2"]


def test_of_racing_conditional_writes_exactly_one_wins(bucket_url):
    bucket, racers = Bucket(bucket_url), [b"%d" % number for number in range(2)]
    bucket.require_conditional_writes()
    with ThreadPoolExecutor(len(racers)) as pool:
        for name in map(str, range(5)):
            won = list(pool.map(lambda data, n=name: bucket.put_if_absent(n, data), racers))
            first = bucket.get_stored(name)
            assert (won.count(True), first.data) == (1, racers[won.index(True)])

            def replace(data, name=name, version=first.version):
                return bucket.put_if_unchanged(name, b"again " + data, version)

            assert list(pool.map(replace, racers)).count(True) == 1


def test_a_missing_bucket_or_wrong_credentials_are_not_an_empty_bucket(bucket_url, monkeypatch):
    with pytest.raises(BucketAway, match="NoSuchBucket"):
        Bucket("s3://never-made/prefix").get("name")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(BucketAway, match="SignatureDoesNotMatch"):
        Bucket(bucket_url).get("name")


def test_a_missing_boto3_is_named_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    with pytest.raises(SetupError, match=r"needs boto3.*memsteward\[s3\]"):
        Bucket("s3://ledgers/prefix").get("name")


@pytest.mark.parametrize(
    "url", ["/a/folder", "https://host/b", "s3://", "s3://a:b@bucket", "s3://bucket/a/../b"]
)
def test_only_a_bucket_and_a_prefix_are_a_ledger_url(url):
    assert Settings(ledger_url="s3://bucket/a/b/").ledger_url == "s3://bucket/a/b"
    with pytest.raises(ValidationError, match="s3://bucket/prefix"):
        Settings(ledger_url=url)
