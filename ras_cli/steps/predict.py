"""The risk at every row."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from ras_cli.core.cohort import Cohort
from ras_cli.core.progress import Progress, silent
from ras_cli.steps.machine import check_device
from ras_cli.steps.scoring import Scoring, id_columns, risk_columns
from ras_cli.store.generation import Generation
from ras_cli.tables.times import to_arrow


def predict(
    generation: Generation, scoring: Scoring, *, device: str = "cpu", progress: Progress = silent
) -> Iterator[pa.Table]:
    """Tables of `PredictionRow`. They need no policy."""
    generation.require("predictor")
    if not scoring.scheduler:
        check_device(device)
    return scoring.tables(partial(_rows, generation, device), generation.reading, progress=progress)


def _rows(generation: Generation, device: str, cohort: Cohort) -> pa.Table:
    fitted, target, clock = generation.fitted(device), generation.task.target, generation.reading.clock
    probabilities = fitted.predict(cohort) if len(cohort) else np.empty((0, len(target.classes)), np.float32)
    return pa.table(
        {
            **id_columns(cohort, cohort.owner),
            "time": to_arrow(cohort.time, clock) if clock else pa.nulls(len(cohort), pa.float64()),
            **risk_columns(probabilities, target, fitted.threshold),
            **{f"p_{name}": column for name, column in zip(target.classes, probabilities.T, strict=True)},
        }
    )
