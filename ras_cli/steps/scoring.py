"""What `schedule` and `predict` share: read a feed, score it piece by piece, and hand on the results in order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort
from ras_cli.core.progress import Progress, silent
from ras_cli.core.quality import predicted
from ras_cli.spec.reading import Reading
from ras_cli.spec.task import Target
from ras_cli.steps.workers import spread
from ras_cli.tables.feed import Feed, Piece
from ras_cli.tables.source import Source
from ras_cli.tables.tally import told

Scorer = Callable[[Cohort], pa.Table]
"""Gives the output rows of some histories. It is sent to other machines, so it holds its model as stored."""


@dataclass
class Scoring:
    """One pass over a feed. `notes` and `rejects` are filled in as it goes."""

    source: Source
    allow_missing: bool = False
    skip_invalid: bool = False
    scheduler: str | None = None
    notes: list[str] = field(default_factory=list, init=False)
    rejects: pa.Table = field(init=False)
    """patient, file, line, column, cause"""

    def tables(
        self, scorer: Scorer, reading: Reading, as_of: float | None = None, progress: Progress = silent
    ) -> Iterator[pa.Table]:
        """At least one table. The whole feed is validated before the first."""
        leniency = {"allow_missing": self.allow_missing, "skip_invalid": self.skip_invalid}
        with Feed(self.source, reading, as_of=as_of, progress=progress, **leniency) as feed:
            self.rejects = feed.rejects
            counts: Counter[str] = Counter()
            done = 0
            for scored in spread(partial(_score, scorer), feed.pieces(), self.scheduler):
                counts += scored.counts
                done += scored.histories
                progress("Scoring", done / max(feed.patients, done, 1))
                yield scored.table
            self.notes = [*feed.notes, *told(counts)]


@dataclass(frozen=True)
class _Scored:
    table: pa.Table
    histories: int
    counts: Counter[str]


def _score(scorer: Scorer, piece: Piece) -> _Scored:
    chunk = piece.load()
    return _Scored(scorer(chunk.cohort), len(chunk.cohort), chunk.counts)


def words(vocabulary: Any, positions: NDArray[np.integer]) -> pa.Array:
    """A column of text, from a sequence of words and each row's position in it."""
    return pa.array(vocabulary, pa.string()).take(positions)


def id_columns(cohort: Cohort, histories: NDArray[np.integer]) -> dict[str, pa.Array]:
    ids = {"patient": cohort.patients, "episode": cohort.episodes}
    return {name: words(typed, histories) for name, typed in ids.items() if typed is not None}


def risk_columns(probabilities: NDArray[np.float32], target: Target, threshold: float) -> dict[str, Any]:
    classes = predicted(probabilities, target.alert, threshold)
    return {"risk": probabilities[:, target.alert], "predicted": words(target.classes, classes)}
