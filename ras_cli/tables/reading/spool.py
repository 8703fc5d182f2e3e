"""Rows in any order, handed back by patient in flat memory: an external merge sort on order of first appearance."""

import mmap
import tempfile
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.tables.cells.text import encoded

RUN_BYTES = 64 * 1024 * 1024


class Ranks:
    """Numbers ids in order of first appearance, in 12 bytes each.

    It keeps their 64-bit hashes. Two that collide only travel together: histories are told apart by the ids themselves.
    """

    def __init__(self) -> None:
        self._hashes, self._ranks = np.empty(0, np.int64), np.empty(0, np.int32)

    def __len__(self) -> int:
        return len(self._ranks)

    def of(self, ids: pa.Array) -> NDArray[np.int32]:
        positions, distinct = encoded(ids)
        hashes = np.fromiter(map(hash, distinct.to_numpy(zero_copy_only=False)), np.int64, len(distinct))
        order = np.argsort(hashes)
        hashes = hashes[order]
        places = np.searchsorted(self._hashes, hashes)
        known = places < len(self)
        known[known] = self._hashes[places[known]] == hashes[known]
        ranks = np.empty(len(hashes), np.int32)
        ranks[order[known]] = self._ranks[places[known]]
        if len(new := order[~known]):
            ranks[np.sort(new)] = len(self) + np.arange(len(new))
            self._hashes = np.insert(self._hashes, places[~known], hashes[~known])
            self._ranks = np.insert(self._ranks, places[~known], ranks[new])
        return ranks[positions]

    def repeated(self, ids: pa.Array) -> NDArray[np.bool_]:
        """Where an id has been seen before. New ranks rise, so any other is an old one."""
        highest, ranks = len(self) - 1, self.of(ids)
        return ranks <= np.maximum.accumulate(np.append(highest, ranks))[:-1]


@dataclass(frozen=True)
class _Run:
    """Rows sorted by rank, on disk."""

    start: int
    lowest: int
    highest: int


class Spool:
    """One or more batches with a column `rank`. Large ones go to a file with no name, which cannot be left behind."""

    def __init__(self) -> None:
        self._held: list[pa.RecordBatch] = []
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None

    def add(self, batch: pa.RecordBatch) -> None:
        if sum(held.nbytes for held in self._held) >= RUN_BYTES:
            for run in self._sorted():
                self._write(run)
            self._held = []
        self._held.append(batch)

    def finish(self) -> None:
        self._held = self._sorted()

    def between(self, low: int, high: int) -> pa.RecordBatch:
        """The rows of the ranks `low:high`, such that patients first appear in order of rank."""
        runs = (run for run in self._runs if run.lowest < high and run.highest >= low)
        # Each cut is copied at once, so that the memory of only one run is ever mapped.
        found = [pa.concat_batches([_cut(self._mapped(run), low, high)]) for run in runs]
        return pa.concat_batches([*found, *(_cut(held, low, high) for held in self._held)])

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _sorted(self) -> list[pa.RecordBatch]:
        """What is held, as runs."""
        ranks = np.concatenate([held["rank"].to_numpy() for held in self._held])
        if (ranks[1:] >= ranks[:-1]).all():
            return self._held
        order = np.sort(ranks.astype(np.int64) << 32 | np.arange(len(ranks))) & 0xFFFFFFFF  # faster than argsort
        return [pa.concat_batches(self._held).take(order)]

    def _write(self, batch: pa.RecordBatch) -> None:
        if len(ranks := batch["rank"].to_numpy()):
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
            self._runs.append(_Run(self._file.tell(), ranks[0], ranks[-1]))
            with pa.ipc.new_stream(self._file, batch.schema) as stream:
                stream.write(batch)
            self._file.flush()

    def _mapped(self, run: _Run) -> pa.RecordBatch:
        assert self._file
        content = pa.py_buffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        return pa.ipc.open_stream(content.slice(run.start)).read_next_batch()


def _cut(batch: pa.RecordBatch, low: int, high: int) -> pa.RecordBatch:
    start, end = np.searchsorted(batch["rank"].to_numpy(), np.array([low, high], np.int32))
    return batch.slice(start, end - start)
