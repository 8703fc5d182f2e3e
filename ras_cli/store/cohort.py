"""A `Cohort` as two Parquet files: one row per history, and one per row of a history."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort, offsets_of
from ras_cli.spec.task import Task

_SUBGROUP = "subgroup:"
_GROUP = 65_536


def encode(cohort: Cohort, task: Task) -> dict[str, bytes]:
    """The files' contents, by name."""
    histories: dict[str, NDArray[Any]] = {
        "patient": cohort.patients,
        "rows": cohort.lengths,
        "split": cohort.split,
        "ended": cohort.ended,
    }
    if cohort.episodes is not None:
        histories["episode"] = cohort.episodes
    histories |= {_SUBGROUP + name: groups for name, groups in cohort.subgroups.items()}
    rows: dict[str, NDArray[Any]] = {"time": cohort.time, "label": cohort.labels}
    for matrix, names in _headers(task).items():
        rows |= dict(zip(names, getattr(cohort, matrix).T, strict=True))
    return {"histories.parquet": _parquet(histories), "rows.parquet": _parquet(rows)}


def decode(files: Mapping[str, bytes], task: Task) -> Cohort:
    histories, rows = (pq.ParquetFile(pa.BufferReader(files[f"{name}.parquet"])) for name in ("histories", "rows"))
    held = histories.schema_arrow.names

    def column(table: pq.ParquetFile, name: str) -> NDArray[Any]:
        return np.array(table.read([name])[name])

    def matrix(name: str) -> NDArray[Any]:
        return np.column_stack([column(rows, header) for header in _headers(task)[name]])

    return Cohort(
        patients=column(histories, "patient"),
        offsets=offsets_of(column(histories, "rows")),
        time=column(rows, "time"),
        values=matrix("values"),
        done=matrix("done"),
        barred=matrix("barred"),
        labels=column(rows, "label"),
        split=column(histories, "split"),
        ended=column(histories, "ended"),
        episodes=column(histories, "episode") if "episode" in held else None,
        subgroups={n.removeprefix(_SUBGROUP): column(histories, n) for n in held if n.startswith(_SUBGROUP)},
    )


def _headers(task: Task) -> dict[str, list[str]]:
    """The Parquet columns of each of a cohort's matrices."""
    names = {"values": [column.name for column in task.columns], "done": task.tests, "barred": task.tests}
    return {matrix: [f"{matrix}:{name}" for name in columns] for matrix, columns in names.items()}


def _parquet(columns: Mapping[str, NDArray[Any]]) -> bytes:
    """A group of rows at a time, so that gathering a matrix's columns stays within the processor's cache."""
    kinds = {name: pa.string() if c.dtype == object else pa.from_numpy_dtype(c.dtype) for name, c in columns.items()}
    schema, sink = pa.schema(pa.field(name, kind, nullable=False) for name, kind in kinds.items()), io.BytesIO()
    with pq.ParquetWriter(sink, schema, use_dictionary=False, write_statistics=False) as writer:
        for start in range(0, len(next(iter(columns.values()))), _GROUP):
            writer.write_batch(pa.record_batch([c[start : start + _GROUP] for c in columns.values()], schema=schema))
    return sink.getvalue()
