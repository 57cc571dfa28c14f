"""Encrypt and decrypt with AWS KMS. The endpoint and credentials come from boto3's own settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from memory_api.core.errors import SetupError

_ID = r"([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})"
_ALIAS = r"alias/[\w/-]{1,250}"
_NAME = re.compile(
    rf"{_ID}|{_ALIAS}|arn:[\w-]+:kms:(?P<region>[\w-]+):\d+:(key/{_ID}|{_ALIAS})", re.ASCII
)
# A key policy can require it, and CloudTrail shows it.
CONTEXT = {"memsteward": "master-key"}
_TIMEOUT_SECONDS = 3


class KmsFailure(SetupError):
    def __init__(self, name: str, action: str, cause: str) -> None:
        super().__init__(
            f"The KMS key {name} cannot {action} the master key ({cause}): check "
            "MEMSTEWARD_KMS_KEY, boto3's region and credentials, and that they allow kms:Encrypt "
            "and kms:Decrypt."
        )


class KmsKey:
    def __init__(self, name: str) -> None:
        if not (parts := _NAME.fullmatch(name)):
            # Not repeated, in case it is the master key itself in the wrong variable.
            raise SetupError(
                "MEMSTEWARD_KMS_KEY is not valid: give a KMS key's ARN, its id or alias/NAME."
            )
        self.name, self._region = name, parts["region"]

    def encrypt(self, plaintext: bytes) -> bytes:
        with self._calling("encrypt"):
            reply = self._client.encrypt(
                KeyId=self.name, Plaintext=plaintext, EncryptionContext=CONTEXT
            )
        return bytes(reply["CiphertextBlob"])

    def decrypt(self, ciphertext: bytes) -> bytes:
        with self._calling("decrypt"):
            # With no KeyId, KMS would also open what someone had wrapped with a key of their own.
            reply = self._client.decrypt(
                KeyId=self.name, CiphertextBlob=ciphertext, EncryptionContext=CONTEXT
            )
        return bytes(reply["Plaintext"])

    @cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(
            connect_timeout=_TIMEOUT_SECONDS,
            read_timeout=_TIMEOUT_SECONDS,
            retries={"mode": "standard", "total_max_attempts": 2},
        )
        return boto3.Session().client("kms", region_name=self._region, config=config)

    @contextmanager
    def _calling(self, action: str) -> Iterator[None]:
        try:
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise SetupError(
                "MEMSTEWARD_KMS_KEY needs boto3: run `pip install 'memsteward[s3]'`."
            ) from None
        # Only the error's code is shown, since its message can repeat what was sent.
        try:
            yield
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code", "refused")
            raise KmsFailure(self.name, action, code) from None
        except (BotoCoreError, OSError, ValueError) as error:
            raise KmsFailure(self.name, action, type(error).__name__) from None
