"""Settings. Each is read from the environment as MEMSTEWARD_ and its name in capitals."""

import os
import re
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import (
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from memory_api.core.errors import SetupError

KIB = 1024
MIB = 1024 * KIB
MASTER_KEY_VARIABLE = "MEMSTEWARD_MASTER_KEY"


def _default_home() -> Path:
    try:
        return user_data_path("memsteward")
    except RuntimeError:  # The user has no home, which only matters if something must go there.
        return Path("/nonexistent/memsteward")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MEMSTEWARD_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Field(default_factory=_default_home)
    ledger_dir: Path | None = None
    ledger_url: str | None = None

    master_key: SecretStr | None = None
    kms_key: str | None = Field(default=None, repr=False)

    public_url: str | None = Field(default=None, pattern=r"^https?://[^/?#\s]+$")
    console_link_seconds: float = Field(default=900, gt=0, le=7 * 86_400)
    console_sign_in_seconds: float = Field(default=8 * 3600, gt=0, le=30 * 86_400)
    oidc_issuers: str | None = None
    oidc_timeout_seconds: float = Field(default=5, gt=0, le=60)

    database_url: str | None = Field(default=None, repr=False)
    pool_size: PositiveInt = 10
    pool_timeout_seconds: PositiveFloat = 10
    prepare_statements: bool = True

    sweep_interval_seconds: PositiveFloat = 60
    audit_interval_seconds: PositiveFloat = 2
    audit_retention_days: float = Field(default=730, ge=0, le=36_500)  # 0: never trim.
    event_retention_days: float = Field(default=30, ge=1, le=36_500)
    request_due_days: float = Field(default=30, gt=0, le=36_500)
    metrics_token: str | None = Field(default=None, repr=False, pattern=r"^[!-~]{16,}$")
    scrub_interval_seconds: float = Field(default=6 * 3600, ge=0)  # 0: only by command.
    scrub_wait_seconds: PositiveFloat = 2
    sweep_batch_size: PositiveInt = 500
    jobs_in_server: bool = True

    log_format: Literal["text", "json"] = "text"
    traces_url: HttpUrl | None = Field(default=None, repr=False)

    embedding_backend: Literal["onnx", "sentence-transformers"] = "onnx"
    embedding_model: str | None = None
    reranker_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"

    index_cache_bytes: int = Field(default=256 * MIB, ge=0)  # For each process. 0: keep none.

    llm_url: HttpUrl | None = Field(default=None, repr=False)
    llm_model: str | None = Field(default=None, validate_default=True)
    llm_api_key: str | None = Field(default=None, repr=False, pattern=r"^[!-~]+$")
    llm_timeout_seconds: PositiveFloat = 30
    llm_prompt_tokens: int = Field(default=2500, ge=1000)  # Leaves a window of 4,000 room to reply.

    max_body_bytes: PositiveInt = 16 * MIB
    max_content_bytes: PositiveInt = 512 * KIB
    max_metadata_bytes: PositiveInt = 64 * KIB
    max_json_depth: int = Field(default=64, ge=1, le=200)
    max_state_bytes: PositiveInt = 8 * MIB
    max_batch_items: PositiveInt = 500
    max_search_owners: PositiveInt = 20
    max_search_results: PositiveInt = 200
    max_query_bytes: PositiveInt = 16 * KIB
    max_unpacked_bytes: PositiveInt = 1024 * MIB
    max_requests_per_second: PositiveInt = 1000
    max_upload_seconds: PositiveFloat = 300

    @field_validator("home", "ledger_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        # Not pathlib's, which raises for a user that has no home, as in many containers.
        return path and Path(os.path.expanduser(path)).absolute()  # noqa: PTH111

    @field_validator("ledger_url")
    @classmethod
    def _names_a_bucket(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"s3://[\w.-]{3,255}(/(?!\.+(/|$))[\w.=-]+)*/?", url, re.ASCII):
            raise ValueError("write it as s3://bucket/prefix")
        return url and url.rstrip("/")

    @field_validator("llm_model")
    @classmethod
    def _goes_with_url(cls, model: str | None, others: ValidationInfo) -> str | None:
        if (model is None) != (others.data.get("llm_url") is None):
            raise ValueError("set both it and MEMSTEWARD_LLM_URL, or neither")
        return model

    @property
    def loads_reranker(self) -> bool:
        """At the start. Otherwise the first search that needs it does."""
        return "reranker_model" in self.model_fields_set

    @property
    def master_key_file(self) -> Path:
        return self.home / "master.key"

    @property
    def ledger_folder(self) -> Path:
        return self.ledger_dir or self.home / "ledger"


def load_settings() -> Settings:
    # It stays in `os.environ`, but no program that this process starts inherits it.
    os.unsetenv(MASTER_KEY_VARIABLE)
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"MEMSTEWARD_{str(fault['loc'][0]).upper()}"
        raise SetupError(f"{name} is not valid: {fault['msg']}.") from None
