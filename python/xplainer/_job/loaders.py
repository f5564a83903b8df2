"""Gives the stages of PyTorch's DataLoader spans, since its own profiler does not see into the workers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from xplainer import _native
from xplainer._job import imports, padding


def _collate(function: Callable[[Any], Any], samples: Any) -> Any:
    with _native.span("DataLoader collate"):
        batch = function(samples)
    padding.in_batch(batch)
    return batch


def _with_spans(fetch: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(fetch)
    def wrapper(fetcher: Any, *args: Any, **kwargs: Any) -> Any:
        collate = fetcher.collate_fn
        if getattr(collate, "func", None) is not _collate:
            fetcher.collate_fn = functools.partial(_collate, collate)
        with _native.span("DataLoader fetch"):
            return fetch(fetcher, *args, **kwargs)

    return wrapper


def follow_torch() -> None:
    if module := imports.loaded("torch.utils.data._utils.fetch"):
        for fetcher in module._MapDatasetFetcher, module._IterableDatasetFetcher:
            fetcher.fetch = _with_spans(fetcher.fetch)
