"""Small objects under one prefix of an S3-compatible bucket.

The endpoint, the region and the credentials come from boto3's own settings.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from memory_api.core.errors import SetupError

# Requests wait on these calls, so a silent store must fail them soon.
_TIMEOUT_SECONDS = 2.5
_PROBE = "probe"
# S3 answers with the second while another conditional write of that name is under way.
_LOST_THE_RACE = ("PreconditionFailed", "ConditionalRequestConflict")


class BucketAway(SetupError):
    """The store did not answer, or it refused. A write may still have taken effect."""

    def __init__(self, url: str, cause: str, *, was_refused: bool = False) -> None:
        super().__init__(
            f"The bucket {url} cannot be used ({cause}): check MEMSTEWARD_LEDGER_URL, and boto3's "
            "endpoint and credentials."
        )
        self.url = url
        self.cause = cause
        self.was_refused = was_refused  # Then nothing was written.


class Stored(NamedTuple):
    data: bytes
    version: str  # The ETag.


class Bucket:
    """Each method raises `BucketAway`, and none retries. Threads may share one."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._name, _, prefix = self.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._honours_conditions = False

    def get(self, name: str) -> bytes | None:
        stored = self.get_stored(name)
        return stored.data if stored else None

    def get_stored(self, name: str, *, known: Stored | None = None) -> Stored | None:
        """What is `known` is not sent again, if the object still is that."""
        with self._calling("NoSuchKey"):
            try:
                unless = {"IfNoneMatch": known.version} if known else {}
                reply = self._client.get_object(**self._place(name), **unless)
            except self._client.exceptions.ClientError as error:
                if error.response.get("Error", {}).get("Code") in ("304", "NotModified"):
                    return known
                raise
            return Stored(reply["Body"].read(), reply["ETag"])
        return None

    def put(self, name: str, data: bytes) -> None:
        self._put(name, data)

    def put_if_absent(self, name: str, data: bytes) -> bool:
        """False if there is an object of this name, or another writer is making one."""
        return bool(self.put_over(name, data, None))

    def put_if_unchanged(self, name: str, data: bytes, version: str) -> bool:
        """False if the object is no longer that version."""
        return bool(self.put_over(name, data, version))

    def put_over(self, name: str, data: bytes, version: str | None) -> str | None:
        """Write over that version, or over nothing. Returns the new version if it did."""
        self.require_conditional_writes()
        return self._put(name, data, **({"IfMatch": version} if version else {"IfNoneMatch": "*"}))

    def names(self, starting: str = "", *, after: str = "") -> Iterator[str]:
        """In order."""
        wanted = {"Bucket": self._name, "Prefix": self._prefix + starting}
        if after:
            wanted["StartAfter"] = self._prefix + after
        with self._calling():
            for page in self._client.get_paginator("list_objects_v2").paginate(**wanted):
                for item in page.get("Contents", ()):
                    yield item["Key"].removeprefix(self._prefix)

    def delete(self, name: str) -> None:
        with self._calling("NoSuchKey"):
            self._client.delete_object(**self._place(name))

    def check_writable(self) -> None:
        self._put(_PROBE, b"")
        self.require_conditional_writes()

    def require_conditional_writes(self) -> None:
        """Some stores accept the conditions and overwrite all the same. Tried once a process."""
        if self._honours_conditions:
            return
        self._put(_PROBE, b"", IfNoneMatch="*")
        if self._put(_PROBE, b"", IfNoneMatch="*") or self._put(_PROBE, b"", IfMatch=f'"{0:032}"'):
            raise BucketAway(self.url, "the store ignores conditional writes", was_refused=True)
        self._honours_conditions = True

    def _put(self, name: str, data: bytes, **condition: str) -> str | None:
        lost = (*_LOST_THE_RACE, "NoSuchKey") if condition else ()
        with self._calling(*lost):
            return str(self._client.put_object(**self._place(name), Body=data, **condition)["ETag"])
        return None

    def _place(self, name: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + name}

    @cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(
            connect_timeout=_TIMEOUT_SECONDS,
            read_timeout=_TIMEOUT_SECONDS,
            retries={"total_max_attempts": 1},
            tcp_keepalive=True,
        )
        return boto3.Session().client("s3", config=config)

    @contextmanager
    def _calling(self, *expected: str) -> Iterator[None]:
        """Ends the block quietly at an error with one of these codes."""
        try:
            from botocore import exceptions

            _ = self._client
        except ImportError:
            raise SetupError(
                "MEMSTEWARD_LEDGER_URL needs boto3: run `pip install 'memsteward[s3]'`."
            ) from None
        except Exception as error:
            raise BucketAway(self.url, type(error).__name__, was_refused=True) from None
        try:
            yield
        except exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            if code not in expected:
                raise BucketAway(self.url, code or str(status), was_refused=status < 500) from None
        except (exceptions.BotoCoreError, OSError) as error:
            unsent = (
                exceptions.EndpointConnectionError,
                exceptions.ConnectTimeoutError,
                exceptions.NoCredentialsError,
                exceptions.ParamValidationError,
            )
            cause = type(error).__name__
            raise BucketAway(self.url, cause, was_refused=isinstance(error, unsent)) from None
