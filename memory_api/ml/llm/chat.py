"""One chat completion. Errors are raised unchained, as a library's own can quote the reply."""

import json
import re
import time
from typing import Any

import httpx

from memory_api.core.errors import Problem, Unavailable

MAX_REPLY_BYTES = 2**20

_SHRINK = "Lower MEMSTEWARD_LLM_PROMPT_TOKENS, or give the model a larger window."
# Servers agree on no status or code for these, only on the words.
_TOO_LONG = re.compile(
    rb"context[ _](?:size|length|window)|(?:prompt|input) is too long|too many tokens"
    rb"|maximum (?:model length|number of tokens)",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(rb"insufficient[ _](?:quota|balance)|credit balance", re.IGNORECASE)
_ADVICE = {
    401: "Check MEMSTEWARD_LLM_API_KEY.",
    403: "Check that MEMSTEWARD_LLM_API_KEY may use this model.",
    404: "Check MEMSTEWARD_LLM_URL and MEMSTEWARD_LLM_MODEL.",
}


class ModelFailed(Problem):
    """The language model refused the request, or its reply cannot be used."""

    status, code = 502, "llm_failed"


class MalformedReply(ModelFailed):
    """The language model's reply is not in the form asked for. Nothing was written."""

    code = "llm_malformed_reply"


class ModelUnavailable(Unavailable):
    """The language model is away, slow or busy. Retry shortly."""

    code = "llm_unavailable"


class ChatEndpoint:
    def __init__(self, url: str, model: str, api_key: str | None, timeout_seconds: float) -> None:
        base = httpx.URL(url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        self._url = base.copy_with(path=f"{path}/chat/completions")
        self._model = model
        self._takes_schemas = True
        self._timeout_seconds = timeout_seconds
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._client = httpx.Client(headers=headers, timeout=timeout_seconds)

    def close(self) -> None:
        self._client.close()

    def complete(
        self, instructions: str, material: str, schema: dict[str, Any] | None = None
    ) -> str:
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": material},
        ]
        request = {"model": self._model, "messages": messages}
        asks_form = bool(schema) and self._takes_schemas
        form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        status, body = self._post({**request, "response_format": form} if asks_form else request)
        if asks_form and status in (400, 422):  # Not every compatible server knows that field.
            status, body = self._post(request)
            self._takes_schemas = status != 200
        _check_status(status, body)
        try:
            choice = json.loads(body)["choices"][0]
            text, stopped_by = choice["message"]["content"], choice.get("finish_reason")
        except (ValueError, LookupError, TypeError, RecursionError):
            detail = "The reply is no chat completion. Check MEMSTEWARD_LLM_URL."
            raise MalformedReply(detail) from None
        if stopped_by == "length":
            raise MalformedReply(f"The language model ran out of room for its reply. {_SHRINK}")
        if stopped_by == "content_filter":
            raise MalformedReply("The language model's content filter stopped its reply.")
        # Reasoning models put their thoughts before the answer.
        if not isinstance(text, str) or not (answer := text.rpartition("</think>")[2].strip()):
            raise MalformedReply("The language model's reply is empty.")
        return answer

    def _post(self, request: dict[str, Any]) -> tuple[int, bytearray]:
        deadline = time.monotonic() + self._timeout_seconds
        body = bytearray()
        try:
            with self._client.stream(
                "POST",
                self._url,
                content=json.dumps(request),
                headers={"Content-Type": "application/json"},
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise MalformedReply("The language model's reply is too large.")
                    # The library's timeout is per read, which a trickle never reaches.
                    if time.monotonic() > deadline:
                        raise self._timed_out()
        except httpx.TimeoutException:
            raise self._timed_out() from None
        except httpx.HTTPError:
            raise ModelUnavailable("The connection to the language model failed.") from None
        return response.status_code, body

    def _timed_out(self) -> ModelUnavailable:
        detail = f"The language model did not answer within {self._timeout_seconds:g} seconds."
        return ModelUnavailable(detail, code="llm_timeout")


def _check_status(status: int, body: bytearray) -> None:
    """The body is searched for the cause, and never quoted."""
    if status == 200:
        return
    answered = f"The language model answered {status}"
    if status == 413 or _TOO_LONG.search(body):
        raise ModelFailed(f"{answered}: the prompt is too long. {_SHRINK}")
    if status == 402 or _NO_QUOTA.search(body):
        raise ModelFailed(f"{answered}: its account has no credit left.")
    if status == 429:
        detail = "The language model is limiting requests (429). Retry shortly."
        raise ModelUnavailable(detail, code="llm_rate_limited")
    if status >= 500:
        raise ModelUnavailable(f"{answered}. Retry shortly.")
    advice = _ADVICE.get(404 if status < 400 else status, "Its server's log should say why.")
    raise ModelFailed(f"{answered}. {advice}")
