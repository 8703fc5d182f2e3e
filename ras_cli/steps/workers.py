"""Where pieces of a feed are scored: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

from ras_cli.spec.errors import RasError, UsageError
from ras_cli.tables.threads import in_order

In = TypeVar("In")
Out = TypeVar("Out")

_MOST_THREADS = 4
"""Each holds a piece in memory, and beyond this they mostly wait for the interpreter."""


def spread(work: Callable[[In], Out], pieces: Iterable[In], scheduler: str | None = None) -> Iterator[Out]:
    """`map(work, pieces)`, in order, with only a few pieces in memory at a time."""
    rest = iter(pieces)
    head = list(islice(rest, 2))
    if len(head) < 2 and scheduler is None:
        yield from map(work, head)
        return
    with _cluster(scheduler) if scheduler else _threads() as (executor, width):
        yield from in_order(executor, width, work, chain(head, rest))


@contextmanager
def _threads() -> Iterator[tuple[Executor, int]]:
    """The cores are shared out between pieces, which keeps them busier than splitting each small product does."""
    import torch

    cores, before = pa.cpu_count(), torch.get_num_threads()
    width = min(cores, _MOST_THREADS)
    pool = ThreadPoolExecutor(width, initializer=torch.set_num_threads, initargs=(cores // width,))
    try:
        yield pool, width
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--scheduler needs Dask. In a clone of ras, run `pip install ".[dask]"`.') from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RasError(f"No Dask scheduler answers at {address}: {error}") from None
    # A piece travels inside its task, so that the scheduler can hand it to another worker if the first one dies.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GiB"}):
        try:
            client.wait_for_workers(1, timeout=dask.config.get("distributed.comm.timeouts.connect"))
            yield client.get_executor(pure=False), 2 * sum(client.nthreads().values())
        except (KilledWorker, CancelledError, ImportError, TimeoutError) as error:
            remedy = "Check that it has workers, each with this release of ras and enough memory"
            raise RasError(f"The cluster at {address} failed ({type(error).__name__}). {remedy}.") from None
