"""Work on other threads, as far as `--threads` allows. Arrow and numpy do most of it without Python's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from ras_cli.core.ordered import MOST_THREADS, In, Out, in_order


def ahead(items: Iterator[In]) -> Iterator[In]:
    """The same items, each made while the one before it is in use."""
    if pa.cpu_count() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def mapped(work: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
    width = min(pa.cpu_count(), MOST_THREADS)
    with ThreadPoolExecutor(width) as threads:
        yield from in_order(threads, width, work, items) if width > 1 else map(work, items)
