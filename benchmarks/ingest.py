"""`ras ingest` as a whole process, against what pyarrow needs just to read the same file.

python -m benchmarks.ingest [--rows 10000000] [--folder DIR]
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.feeds import shuffled
from benchmarks.measure import best_of, python, ras

LABS = ["sodium", "potassium", "urea", "creatinine", "wbc", "hemoglobin", "platelets", "crp", "albumin", "bilirubin"]
COSTS = f"""
free: [age, sex]
tests:
  chemistry: {{cost: 36, measures: [{", ".join(LABS[:4])}]}}
  count: {{cost: 26, measures: [{", ".join(LABS[4:7])}]}}
  crp: 15
  liver: {{cost: 30, measures: [{", ".join(LABS[8:])}]}}
"""
STUDIES = {
    "wide": "outcome: {column: outcome}",
    "long": """
long: {name: test, value: value, unit: unit, available: reported, same_visit: 1 hour}
outcome: {column: creatinine, rises: 0.3, within: 90 days}
""",
}
_PER_PATIENT = 20
_BLOCK = 1_000_000
_DAY = 86_400


def wide(first: int, rows: int, rng: np.random.Generator) -> dict[str, pa.Array]:
    """A visit about every month, with each result in 60% of them."""
    patient = (first + np.arange(rows)) // _PER_PATIENT
    day = 18_000 + 30 * (np.arange(rows) % _PER_PATIENT) + rng.integers(0, 20, rows)
    labs = {name: pa.array(rng.lognormal(1, 0.5, rows).round(2), mask=rng.random(rows) > 0.6) for name in LABS}
    outcome = (rng.random(rows) < 0.1).astype(np.int8)
    return {"patient": patient, "date": day.astype("M8[D]"), **_demographics(patient), **labs, "outcome": outcome}


def long(first: int, rows: int, rng: np.random.Generator) -> dict[str, pa.Array]:
    """Visits of five results, each reported up to two hours after the draw."""
    row = first + np.arange(rows)
    patient, test = row // (5 * _PER_PATIENT), row % 5 + 5 * (row // 5 % 2)
    drawn = (18_000 + 30 * (row // 5 % _PER_PATIENT)) * _DAY + 60 * (patient % 600)
    return {
        "patient": patient,
        "time": drawn.astype("M8[s]"),
        "reported": (drawn + 60 * np.repeat(rng.integers(10, 120, rows // 5), 5)).astype("M8[s]"),
        "test": pa.array(LABS).take(test),
        "value": rng.lognormal(0, 0.2, rows).round(2),
        "unit": pa.array(["mmol/L", "mg/dL"]).take(test % 2),
        **_demographics(patient),
    }


def _demographics(patient: np.ndarray) -> dict[str, pa.Array]:
    return {"age": 20 + patient % 70, "sex": pa.array(["F", "M"]).take(patient % 2)}


def write(shape: Callable[..., dict[str, pa.Array]], rows: int, folder: Path) -> Path:
    path, rng = folder / f"{shape.__name__}-{rows}.csv", np.random.default_rng(0)
    if not path.exists():
        with path.open("wb") as file:
            for first in range(0, rows, _BLOCK):
                options = pyarrow.csv.WriteOptions(include_header=first == 0, quoting_style="none")
                pyarrow.csv.write_csv(pa.table(shape(first, min(_BLOCK, rows - first), rng)), file, options)
    return path


def compare(feed: Path, study: str, repeats: int) -> None:
    folder = feed.parent
    (folder / "costs.yaml").write_text(COSTS)
    (folder / "study.yaml").write_text(study)
    read = best_of(repeats, python("import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])", feed))
    ingest = best_of(
        repeats, ras("ingest", feed, "--costs=costs.yaml", "--study=study.yaml", "-p", "bench.ras"), folder
    )
    shutil.rmtree(folder / "bench.ras")
    ratios = f"{ingest.wall / read.wall:4.1f}x wall {ingest.cpu / read.cpu:4.1f}x CPU"
    print(f"{feed.stem:24} pyarrow {read} | ingest {ingest} | {ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--folder", type=Path, help="where to keep the generated files")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for shape in (wide, long):
            tenth, whole = (write(shape, rows, folder) for rows in (arguments.rows // 10, arguments.rows))
            for feed in (tenth, whole, shuffled(whole)):
                compare(feed, STUDIES[shape.__name__], arguments.repeats)


if __name__ == "__main__":
    main()
