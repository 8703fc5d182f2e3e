"""Work on other threads, as far as `--threads` allows. Arrow and numpy do most of it without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 4


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made while the one before it is in use."""
    if pa.cpu_count() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def in_order(executor: Executor, width: int, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map(work, items)` on an executor that runs `width` at a time, holding no more items than keep it busy."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(executor.submit(work, item))
        if len(pending) > width:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def mapped(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    width = min(pa.cpu_count(), _MOST_THREADS)
    with ThreadPoolExecutor(width) as threads:
        yield from in_order(threads, width, work, items) if width > 1 else map(work, items)
