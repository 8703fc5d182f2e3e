"""Time `ras run` on ferritin and thyroid, and `ras schedule` on a million of their patients."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.feeds import settings
from benchmarks.measure import measure, ras
from ras_cli.core.catalogue import Catalogue
from ras_cli.spec.task import Task
from ras_cli.store.folder import Folder


def waiting_room(records: pd.DataFrame, task: Task, patients: int) -> pa.Table:
    """Patients drawn from the records, each with the results of a random set of tests."""
    rng, catalogue = np.random.default_rng(0), Catalogue(task)
    drawn = records.iloc[rng.integers(len(records), size=patients)][[column.name for column in task.columns]]
    known = catalogue.columns(rng.random((patients, len(task.tests))) < 0.5) | catalogue.free
    return pa.Table.from_pandas(drawn.where(known).assign(patient=np.arange(patients)), preserve_index=False)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds ferritin/ and thyroid/")
    parser.add_argument("--patients", type=int, default=1_000_000)
    options = parser.parse_args()
    for name in ("ferritin", "thyroid"):
        data = options.data.absolute() / name / f"{name}.csv"
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            print(f"{name:<9} run      {measure(ras('run', data, *settings(data.parent)), cwd=folder)}", flush=True)
            feed = waiting_room(pd.read_csv(data), Folder(folder / f"{name}.ras").read().task, options.patients)
            pyarrow.csv.write_csv(feed, folder / "today.csv")
            usage = measure(ras("schedule", "today.csv", "-o", "next.csv"), cwd=folder)
            print(f"{name:<9} schedule {usage}  {options.patients:,} patients", flush=True)


if __name__ == "__main__":
    main()
