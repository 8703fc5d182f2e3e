"""A map over an executor that keeps its order and bounds its memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

MOST_THREADS = 4
"""Each holds an item in memory, and beyond this they mostly wait for the interpreter."""


def in_order(executor: Executor, width: int, work: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
    """`map(work, items)` on an executor that runs `width` at a time, holding no more items than keep it busy."""
    pending: deque[Future[Out]] = deque()
    for item in items:
        pending.append(executor.submit(work, item))
        if len(pending) > width:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
