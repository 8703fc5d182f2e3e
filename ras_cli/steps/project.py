"""The steps of the command line, on pandas frames."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from ras_cli.core.progress import Progress, silent
from ras_cli.steps import train
from ras_cli.steps.choice import Goal
from ras_cli.steps.ingest import store_cohort
from ras_cli.steps.machine import use_threads
from ras_cli.steps.predict import predict
from ras_cli.steps.schedule import Moment, schedule
from ras_cli.steps.scoring import Scoring
from ras_cli.steps.status import Status
from ras_cli.store.folder import Folder
from ras_cli.tables.ingest import Settings, ingest
from ras_cli.tables.source import Input, Source

if TYPE_CHECKING:
    from pandas import DataFrame

    from ras_cli.spec.front import Point
    from ras_cli.spec.reading import Summary

    Data = Input | list[Input] | tuple[Input, ...]


class Project:
    """A project folder. Arguments are named after the options of the commands.

    Data is a frame, a path or a list of them. Costs and studies are paths, or mappings laid out like the files.
    A `Project` keeps its model loaded between calls, and notices when the folder changes.
    """

    def __init__(
        self, path: str | Path, *, threads: int | None = None, device: str = "cpu", progress: Progress = silent
    ) -> None:
        use_threads(threads)
        self.path = Path(path).absolute()
        self._folder, self._device, self._progress = Folder(self.path), device, progress

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def ingest(
        self,
        data: Data,
        costs: Settings,
        study: Settings | None = None,
        *,
        id: str | None = None,
        time: str | None = None,
        outcome: str | None = None,
        patients: Input | None = None,
        encoding: str = "utf-8",
        seed: int = 0,
    ) -> Summary:
        """Validate and store a cohort. Returns what was understood of it."""
        source = _source(data, patients, encoding)
        ingested = ingest(source, costs, study, id=id, time=time, outcome=outcome, seed=seed, progress=self._progress)
        store_cohort(self._folder, ingested, self._progress)
        return ingested.summary

    def train_predictor(self, *, classifier: str | None = None, seed: int = 0) -> None:
        training = train.settings(seed=seed, device=self._device, classifier=classifier)
        train.train_predictor(self._folder, training, self._progress)

    def train_policy(
        self,
        budget: str | float | None = None,
        *,
        max_missed: float | None = None,
        alpha: float | None = None,
        mode: str | None = None,
        seed: int | None = None,
    ) -> Point:
        """Learn the front unless it is up to date. Returns the chosen point, with its figures on validation."""
        training = train.settings(seed=seed, device=self._device, alpha=alpha, mode=mode)
        return train.train_policy(self._folder, Goal(budget, max_missed), training, self._progress).generation.chosen

    def evaluate(
        self,
        data: Data | None = None,
        *,
        budget: str | float | None = None,
        max_missed: float | None = None,
        folds: int | None = None,
        patients: Input | None = None,
        encoding: str = "utf-8",
        seed: int = 0,
    ) -> DataFrame:
        """One row per strategy, on the test split or on `data`. Also writes the report."""
        from ras_cli.steps.evaluate import evaluate

        source, goal = None if data is None else _source(data, patients, encoding), Goal(budget, max_missed)
        evaluated = evaluate(
            self._folder, source, goal=goal, folds=folds, seed=seed, device=self._device, progress=self._progress
        )
        return evaluated.table.to_pandas()

    def run(
        self,
        data: Data,
        costs: Settings,
        study: Settings | None = None,
        *,
        budget: str | float | None = None,
        max_missed: float | None = None,
        alpha: float | None = None,
        classifier: str | None = None,
        mode: str | None = None,
        folds: int | None = None,
        id: str | None = None,
        time: str | None = None,
        outcome: str | None = None,
        patients: Input | None = None,
        encoding: str = "utf-8",
        seed: int = 0,
    ) -> DataFrame:
        """Ingest, train and evaluate."""
        goal, source = Goal(budget, max_missed), _source(data, patients, encoding)
        training = train.settings(seed=seed, device=self._device, alpha=alpha, classifier=classifier, mode=mode)
        ingested = ingest(source, costs, study, id=id, time=time, outcome=outcome, seed=seed, progress=self._progress)
        train.train_all(self._folder, ingested, goal, training, self._progress)
        return self.evaluate(folds=folds, seed=seed)

    def schedule(
        self,
        data: Data,
        *,
        budget: str | float | None = None,
        as_of: Moment | None = None,
        until: Moment | None = None,
        explain: bool = False,
        patients: Input | None = None,
        encoding: str = "utf-8",
        allow_missing: bool = False,
        skip_invalid: bool = False,
        scheduler: str | None = None,
    ) -> DataFrame:
        """One row per patient: when to come back, and for which tests."""
        scoring = Scoring(_source(data, patients, encoding), allow_missing, skip_invalid, scheduler)
        tables = schedule(
            self._folder.read(),
            scoring,
            Goal(budget),
            as_of=as_of,
            until=until,
            explain=explain,
            device=self._device,
            progress=self._progress,
        )
        return _frame(tables, scoring)

    def predict(
        self,
        data: Data,
        *,
        patients: Input | None = None,
        encoding: str = "utf-8",
        allow_missing: bool = False,
        skip_invalid: bool = False,
        scheduler: str | None = None,
    ) -> DataFrame:
        """One row per visit: the risk given the rows up to and including it."""
        scoring = Scoring(_source(data, patients, encoding), allow_missing, skip_invalid, scheduler)
        return _frame(predict(self._folder.read(), scoring, device=self._device, progress=self._progress), scoring)

    def status(self) -> Status:
        """The state of each part, and the command that comes next."""
        return Status.of(self._folder, self._folder.read(cohort=True))


def _source(data: Data, patients: Input | None, encoding: str) -> Source:
    return Source(data if isinstance(data, list | tuple) else [data], patients, encoding)


def _frame(tables: Iterable[pa.Table], scoring: Scoring) -> DataFrame:
    """What the commands print on stderr goes into `attrs`. Patients left out are also a warning."""
    table = pa.concat_tables(tables)
    frame = table.to_pandas(date_as_object=False)
    if "tests" in frame:
        frame["tests"] = table["tests"].to_pylist()
    frame.attrs = {"notes": scoring.notes, "rejects": scoring.rejects.to_pylist()}
    if len(scoring.rejects):
        warnings.warn(
            "Patients with invalid rows were left out. The frame's attrs['rejects'] lists them.", stacklevel=3
        )
    return frame
