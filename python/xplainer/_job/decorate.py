"""Spans as decorators. Each wrapper is the same kind of function as what it wraps, since frameworks ask."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from xplainer import _native


def decorate(function: Callable[..., Any], pattern: _native.Span | None) -> Callable[..., Any]:
    """With no pattern, the span is named for the function."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__, pattern))
    new_span = (pattern or _native.span(getattr(function, "__qualname__", type(function).__qualname__))).__copy__

    def call(*args: Any, **kwargs: Any) -> Any:
        with new_span():
            return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with new_span():
            return await function(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with new_span():
            return (yield from function(*args, **kwargs))

    async def generate_async(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with new_span():
            generator = function(*args, **kwargs)
            resume, value = generator.asend, None
            while True:  # `yield from`, which asynchronous generators lack
                try:
                    item = await resume(value)
                except StopAsyncIteration:
                    return
                try:
                    resume, value = generator.asend, (yield item)
                except GeneratorExit:
                    await generator.aclose()
                    raise
                except BaseException as exception:
                    resume, value = generator.athrow, exception

    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(call_async)
    if inspect.isasyncgenfunction(function):
        return functools.wraps(function)(generate_async)
    return functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call)


def rebuild_span(name: str, keys: tuple[str, ...], values: tuple[Any, ...]) -> _native.Span:
    return _native.span(name, **dict(zip(keys, values, strict=True)))


def rebuild_step(number: int | None, keys: tuple[str, ...], values: tuple[Any, ...]) -> _native.Span:
    return _native.step(number, **dict(zip(keys, values, strict=True)))
