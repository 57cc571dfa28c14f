"""Carry out plans, blocking or on an event loop. All of the client's I/O is here."""

import asyncio
import inspect
import json
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

import httpx

from memsteward.plans import Call, Effect, Invoke, Lines, Pages, Pause, Plan, T
from memsteward.retries import Retries, unreachable

_DEFAULT_RETRIES = Retries()


class _Driver:
    def __init__(
        self,
        url: str,
        key: str,
        *,
        timeout: float | None = 60.0,
        retries: Retries = _DEFAULT_RETRIES,
        **http_options: Any,
    ) -> None:
        """`http_options` go to httpx: `verify`, `proxy`, `headers`, `transport` and so on."""
        if httpx.URL(url).scheme not in ("http", "https"):
            raise ValueError("url: must begin with http:// or https://")
        # Checked here because httpx would quote the key in its own error.
        if not (key := key.strip()) or not (key.isascii() and key.isprintable()):
            raise ValueError("key: must be a key or token that memsteward issued")
        headers = httpx.Headers(http_options.pop("headers", None))
        headers["Authorization"] = f"Bearer {key}"
        self._options = {"base_url": url, "headers": headers, "timeout": timeout, **http_options}
        self._retries = retries
        self._prepare()

    def acts_as(self, other: "_Driver") -> bool:
        """Whether both call the same service with the same key."""
        return all(self._options[name] == other._options[name] for name in ("base_url", "headers"))

    def _prepare(self) -> None:
        raise NotImplementedError


class Blocking(_Driver):
    """May be shared between threads."""

    def _prepare(self) -> None:
        self._http = httpx.Client(**self._options)

    def perform(self, plan: Plan[T]) -> T:
        resume, outcome = plan.send, None
        while True:
            try:
                effect = resume(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            resume, outcome = self._attempt(plan, effect)

    def iterate(self, source: Pages[T] | Lines[T]) -> Iterator[T]:
        if isinstance(source, Lines):
            yield from self._stream(source)
            return
        rest: Pages[T] | None = source
        while rest:
            items, rest = self.perform(rest.page())
            yield from items

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(self, plan: Plan[Any], effect: Effect) -> tuple[Any, Any]:
        try:
            return plan.send, self._carry_out(effect)
        except Exception as error:
            return plan.throw, error

    def _carry_out(self, effect: Effect) -> Any:
        if isinstance(effect, Call):
            return self.perform(self._retries.exchange(effect))
        if isinstance(effect, Pause):
            return time.sleep(effect.seconds)
        if isinstance(effect, Invoke):
            return effect.function()
        reply = self._http.send(_request(self._http, effect.call), stream=effect.call.streamed)
        if not reply.is_success:
            reply.read()
        return reply

    def _stream(self, source: Lines[T]) -> Iterator[T]:
        reply, lines = self.perform(source.opened()), _LineBuffer()
        try:
            for chunk in reply.iter_bytes():
                yield from map(source.parse, lines.add(chunk))
        except httpx.RequestError as fault:
            raise unreachable(fault) from fault
        finally:
            reply.close()
        yield from map(source.parse, lines.add(b"\n"))


class Awaiting(_Driver):
    """May be used from one asyncio event loop after another, as frameworks often do."""

    def _prepare(self) -> None:
        self._pools: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    async def perform(self, plan: Plan[T]) -> T:
        resume, outcome = plan.send, None
        while True:
            try:
                effect = resume(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            resume, outcome = await self._attempt(plan, effect)

    async def iterate(self, source: Pages[T] | Lines[T]) -> AsyncIterator[T]:
        if isinstance(source, Lines):
            async for item in self._stream(source):
                yield item
            return
        rest: Pages[T] | None = source
        while rest:
            items, rest = await self.perform(rest.page())
            for item in items:
                yield item

    async def aclose(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _pool(self) -> httpx.AsyncClient:
        """A connection belongs to the loop that opened it."""
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for ended in [other for other in list(self._pools) if other.is_closed()]:
                self._pools.pop(ended, None)
            self._pools[loop] = httpx.AsyncClient(**self._options)
        return self._pools[loop]

    async def _attempt(self, plan: Plan[Any], effect: Effect) -> tuple[Any, Any]:
        try:
            return plan.send, await self._carry_out(effect)
        except Exception as error:
            return plan.throw, error

    async def _carry_out(self, effect: Effect) -> Any:
        if isinstance(effect, Call):
            return await self.perform(self._retries.exchange(effect))
        if isinstance(effect, Pause):
            return await asyncio.sleep(effect.seconds)
        if isinstance(effect, Invoke):
            result = effect.function()
            return await result if inspect.isawaitable(result) else result
        http = self._pool()
        reply = await http.send(_request(http, effect.call), stream=effect.call.streamed)
        if not reply.is_success:
            await reply.aread()
        return reply

    async def _stream(self, source: Lines[T]) -> AsyncIterator[T]:
        reply, lines = await self.perform(source.opened()), _LineBuffer()
        try:
            async for chunk in reply.aiter_bytes():
                for line in lines.add(chunk):
                    yield source.parse(line)
        except httpx.RequestError as fault:
            raise unreachable(fault) from fault
        finally:
            await reply.aclose()
        for line in lines.add(b"\n"):
            yield source.parse(line)


class _LineBuffer:
    """httpx's own `iter_lines` also splits at U+2028, which a JSON string may hold."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def add(self, chunk: bytes) -> list[Any]:
        self._unfinished += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._unfinished = self._unfinished.split(b"\n")
        return [json.loads(line) for line in lines if line.strip()]


def _request(http: httpx.Client | httpx.AsyncClient, call: Call) -> httpx.Request:
    headers = dict(call.headers)
    if call.body is not None:
        headers["Content-Type"] = call.media_type
    if call.idempotency_key is not None:
        headers["Idempotency-Key"] = call.idempotency_key
    return http.build_request(
        call.method, call.path, params=call.parameters(), content=call.content(), headers=headers
    )
