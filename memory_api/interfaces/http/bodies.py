"""Read a request's body within its limits, and parse it as JSON that can be stored exactly."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from memory_api.core.errors import Compressed, Invalid, TooLarge, TooSlow

_Parsed = TypeVar("_Parsed")

_PARSED_INLINE_BYTES = 64 * 1024
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd")


def is_small(request: Request) -> bool:
    """Whether the head promises a body that costs next to nothing to read."""
    declared = request.headers.get("content-length", "0")
    is_short = declared.isdecimal() and int(declared) <= _PARSED_INLINE_BYTES
    return is_short and "transfer-encoding" not in request.headers


async def read_body(request: Request, limit: int) -> bytes:
    declared = request.headers.get("content-length", "")
    if not declared and "transfer-encoding" not in request.headers:
        return b""
    too_large = TooLarge(f"body: must be at most {limit} bytes")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body, seconds = bytearray(), request.app.state.services.settings.max_upload_seconds
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise TooSlow(f"body: must arrive within {seconds:g} seconds") from None
    except ClientDisconnect:
        raise Invalid.field("body", "was cut off") from None
    if body and request.headers.get("content-encoding", "").lower() in _COMPRESSIONS:
        raise Compressed
    return bytes(body)


async def parsed(parse: Callable[..., _Parsed], body: bytes, *arguments: Any) -> _Parsed:
    """A large body is parsed in a thread, so that the event loop goes on serving."""
    if len(body) <= _PARSED_INLINE_BYTES:
        return parse(body, *arguments)
    return await run_in_threadpool(parse, body, *arguments)
