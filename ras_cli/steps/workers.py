"""Where pieces of a feed are scored: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

import pyarrow as pa

from ras_cli.core.ordered import In, Out, in_order
from ras_cli.spec.errors import RasError, UsageError


def spread(work: Callable[[In], Out], pieces: Iterable[In], scheduler: str | None = None) -> Iterator[Out]:
    """`map(work, pieces)`, in order, with only a few pieces in memory at a time."""
    from ras_cli.core.threads import side_by_side

    if scheduler is None:
        yield from side_by_side(work, pieces, pa.cpu_count())
    else:
        with _cluster(scheduler) as (executor, width):
            yield from in_order(executor, width, work, pieces)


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
