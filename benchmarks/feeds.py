"""Synthetic populations of any size, as CSV files, and projects to score them with."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.measure import measure, ras

_BLOCK = 50_000


def trained(name: str, folder: Path) -> Path:
    """The project of `ras run` on a sample, which is written to the same folder."""
    project = folder / f"{name}.ras"
    if not project.exists():
        measure(ras("sample", name, "--out", folder))
        measure(ras("run", f"{name}.csv", *settings(folder)), cwd=folder)
    return project


def settings(folder: Path) -> list[str]:
    return [f"--{name}={folder / name}.yaml" for name in ("costs", "study") if (folder / f"{name}.yaml").exists()]


def population(name: str, patients: int, folder: Path) -> Path:
    """Fresh patients of a sample, numbered from 0 in its first column. The same block of them repeats."""
    path = folder / f"{name}-{patients}.csv"
    if path.exists():
        return path
    frame = import_module(f"ras_cli.samples.{name}").generate(seed=1, patients=min(patients, _BLOCK)).table
    block, number = pa.Table.from_pandas(frame, preserve_index=False), frame.iloc[:, 0].factorize()[0]
    with path.open("wb") as file:
        for first in range(0, patients, _BLOCK):
            rows = block.set_column(0, frame.columns[0], [first + number]).filter(first + number < patients)
            pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(include_header=first == 0))
    return path


def shuffled(feed: Path) -> Path:
    path = feed.with_stem(f"{feed.stem}-shuffled")
    if not path.exists():
        table = pyarrow.csv.read_csv(feed)
        pyarrow.csv.write_csv(table.take(np.random.default_rng(0).permutation(len(table))), path)
    return path


def with_long_history(feed: Path, rows: int) -> Path:
    """A feed of the paper's process, in which the first so many rows are one patient's."""
    path = feed.with_stem(f"{feed.stem}-long")
    if not path.exists():
        table = pyarrow.csv.read_csv(feed)
        line = np.arange(len(table))
        table = table.set_column(0, "patient", pc.if_else(line < rows, -1, table["patient"]))
        pyarrow.csv.write_csv(table.set_column(1, "time", pc.if_else(line < rows, line / 10, table["time"])), path)
    return path
