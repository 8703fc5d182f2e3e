"""Independent pieces of torch work, side by side."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import torch

from ras_cli.core.ordered import MOST_THREADS, In, Out, in_order


def side_by_side(work: Callable[[In], Out], pieces: Iterable[In], cores: int) -> Iterator[Out]:
    """`map(work, pieces)`. Sharing the cores out between pieces keeps them busier than splitting each small product."""
    rest = iter(pieces)
    head = list(islice(rest, 2))
    if len(head) < 2 or cores == 1:
        yield from map(work, chain(head, rest))
        return
    width, before = min(cores, MOST_THREADS), torch.get_num_threads()
    pool = ThreadPoolExecutor(width, initializer=torch.set_num_threads, initargs=(cores // width,))
    try:
        yield from in_order(pool, width, work, chain(head, rest))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
