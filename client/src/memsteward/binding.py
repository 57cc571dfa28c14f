"""Decorators that make one definition a blocking method, a coroutine or a plan.

Which it is depends on the `driver` of the object that it is read from, and type checkers follow.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, overload

from memsteward.drivers import Awaiting, Blocking
from memsteward.plans import Lines, Pages, Plan, T

P = ParamSpec("P")


class Blocks(Protocol):
    @property
    def driver(self) -> Blocking: ...


class Awaits(Protocol):
    @property
    def driver(self) -> Awaiting: ...


class OnlyPlans(Protocol):
    @property
    def driver(self) -> None: ...


class operation(Generic[P, T]):
    """For a method that is a plan."""

    def __init__(self, define: Callable[Concatenate[Any, P], Plan[T]]) -> None:
        self._define = define
        self.__doc__ = define.__doc__

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: Blocks, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, holder: Awaits, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, holder: OnlyPlans, owner: type) -> Callable[P, Plan[T]]: ...
    def __get__(self, holder: Any, owner: type) -> Any:
        if holder is None:
            return self
        define, driver = MethodType(self._define, holder), holder.driver
        if driver is None:
            return define

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return driver.perform(define(*args, **kwargs))

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            return await driver.perform(define(*args, **kwargs))

        return update_wrapper(awaiting if isinstance(driver, Awaiting) else blocking, define)


class listing(Generic[P, T]):
    """For a method that names a list. It becomes a lazy iterator, or a plan for the whole list."""

    def __init__(self, define: Callable[Concatenate[Any, P], Pages[T] | Lines[T]]) -> None:
        self._define = define
        self.__doc__ = define.__doc__

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: Blocks, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, holder: Awaits, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    @overload
    def __get__(self, holder: OnlyPlans, owner: type) -> Callable[P, Plan[list[T]]]: ...
    def __get__(self, holder: Any, owner: type) -> Any:
        if holder is None:
            return self
        define, driver = MethodType(self._define, holder), holder.driver

        @wraps(define)
        def bound(*args: Any, **kwargs: Any) -> Any:
            source = define(*args, **kwargs)
            return source.whole() if driver is None else driver.iterate(source)

        return bound

    def pages(self, *args: P.args, **kwargs: P.kwargs) -> Pages[T]:
        """For a plan that wants the list a page at a time: `Runs.list_runs.pages(owner)`."""
        source = self._define(None, *args, **kwargs)
        if not isinstance(source, Pages):
            raise TypeError("This list is a stream, and has no pages.")
        return source
