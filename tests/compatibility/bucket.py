"""A ledger's objects, out of and into a bucket that moto plays."""

import os
from base64 import b64encode
from contextlib import contextmanager
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

from memory_api.ops.ledger_move import move
from memory_api.store.ledger import bucket
from tests.harness import kms

_NAME, _PREFIX = "recorded", "ledger/"
URL = f"s3://{_NAME}/ledger"


@contextmanager
def _empty():
    import boto3

    with kms.running() as endpoint, patch.dict(os.environ, kms.environment(endpoint)):
        client = boto3.Session().client("s3")
        client.create_bucket(Bucket=_NAME)
        try:
            yield client
        finally:  # Moto's buckets outlive its server.
            for key in _keys(client):
                client.delete_object(Bucket=_NAME, Key=key)


def _keys(client):
    return [item["Key"] for item in client.list_objects_v2(Bucket=_NAME).get("Contents", [])]


def record(settings, clock, archive):
    with _empty() as client, ZipFile(archive, "w", ZIP_DEFLATED) as objects:
        with patch.object(bucket, "SEGMENT_BYTES", 2048):
            move(settings, URL, clock)
        for key in _keys(client):
            body = client.get_object(Bucket=_NAME, Key=key)["Body"].read()
            objects.writestr(key.removeprefix(_PREFIX), body)
        assert any(name.startswith("segments/") for name in objects.namelist())


@contextmanager
def holding(archive, master_key):
    """Yields the settings for that ledger, and for the master key wrapped beside it.

    Only the KMS that made a ciphertext opens it, so this one is made anew, in the form of 0.2.0.
    """
    with _empty() as client, ZipFile(archive) as objects:
        for name in objects.namelist():
            client.put_object(Bucket=_NAME, Key=_PREFIX + name, Body=objects.read(name))
        key, context = kms.new_key(), {"memsteward": "master-key"}
        wrapped = kms.client().encrypt(KeyId=key, Plaintext=master_key, EncryptionContext=context)
        line = b"memsteward-kms-wrapped-key-1:" + b64encode(wrapped["CiphertextBlob"]) + b"\n"
        client.put_object(Bucket=_NAME, Key=f"{_PREFIX}master.key.kms", Body=line)
        yield {"ledger_url": URL, "kms_key": key}
