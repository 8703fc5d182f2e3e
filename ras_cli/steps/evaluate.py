"""Replay every strategy on patients whom the model has not met, and write the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.evidence import groups
from ras_cli.core.evidence.assess import assess
from ras_cli.core.evidence.bound import Misses
from ras_cli.core.evidence.runs import Run, replayed, roles
from ras_cli.core.progress import Progress, silent
from ras_cli.report.page import page
from ras_cli.spec.errors import InvalidInput, Problem, UsageError
from ras_cli.spec.evaluation import SMALLEST_GROUP, Assessment, Bound, Evaluation, EvaluationRow, Setting, check_folds
from ras_cli.spec.front import Point
from ras_cli.steps.choice import Goal
from ras_cli.steps.folds import cross_validate
from ras_cli.steps.machine import check_device
from ras_cli.store.folder import Folder
from ras_cli.store.generation import Generation
from ras_cli.tables.feed import read_labelled
from ras_cli.tables.source import Source
from ras_cli.tables.tally import told

_FIGURES = list(EvaluationRow.model_fields)[3:]
_IN_TIME = ("gap", "cvar", "delay")
_KEPT_FROM_FOLDS = ("folds.json", "folds.html")


@dataclass(frozen=True)
class Evaluated:
    evaluation: Evaluation
    page: Path
    notes: list[str]
    """What reading another cohort had to say."""

    @property
    def table(self) -> pa.Table:
        """Of `EvaluationRow`: the pooled strategies after folds, else all."""
        results, clock = self.evaluation.main.results, self.evaluation.setting.clock
        columns = {
            "strategy": [result.name for result in results],
            "kind": [result.kind for result in results],
            "chosen": [result.role == "chosen" for result in results],
        }
        parts = [(name, name, "value") for name in _FIGURES]
        parts += [(f"{name}_{end}", name, end) for name in _FIGURES for end in ("low", "high")]
        for column, name, part in parts:
            unit = clock.shown.length if clock and name in _IN_TIME else 1
            values = [getattr(r.figures[name], part) / unit if name in r.figures else None for r in results]
            columns[column] = pa.array(values, pa.float64())
        return pa.table(columns)


def evaluate(
    folder: Folder,
    source: Source | None = None,
    *,
    goal: Goal,
    folds: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = silent,
) -> Evaluated:
    """On the test split, or on `source`. A goal moves the choice in this evaluation only."""
    check_folds(folds)
    if folds and source:
        raise UsageError("Folds divide the project's own cohort. Give either folds or another cohort.")
    generation = folder.read(cohort=True)
    generation.require("cohort", "predictor", "policy")
    check_device(device)
    cohort = generation.cohort()
    evaluated, notes = _patients(generation, source, progress)
    learned_from = set(cohort.patients[cohort.split != Split.TEST])
    unseen = np.array([patient not in learned_from for patient in evaluated.patients])

    chosen, goal = goal.point(generation, device), goal or Goal.of(generation.policy.choice)
    held_out, bound = _held_out(generation, chosen, goal, evaluated, unseen, seed, device, progress)
    pooled = None
    if folds:
        training = generation.policy.training.model_copy(update={"device": device})
        pooled = cross_validate(cohort, generation.task, generation.terms, training, goal, folds, progress)
    trained_on = len(set(evaluated.patients[~unseen])) if source else None
    setting = _setting(generation, chosen, goal, held_out, trained_on)
    evaluation = Evaluation(setting=setting, held_out=held_out, bound=bound, folds=folds, pooled=pooled)

    _write(folder, generation, evaluation, progress)
    return Evaluated(evaluation, folder.report, notes)


def _write(folder: Folder, generation: Generation, evaluation: Evaluation, progress: Progress) -> None:
    """Folds take long, so a copy of their report outlasts later evaluations of the same model and choice."""
    progress("Drawing the report", 0)
    stored = evaluation.model_dump_json() if evaluation.main.patients >= SMALLEST_GROUP else "null"
    files = {"evaluation.json": stored, folder.report.name: page(evaluation)}
    if evaluation.pooled:
        files |= dict(zip(_KEPT_FROM_FOLDS, files.values(), strict=True))
    with folder.locked(progress):
        if folder.report_state(generation) != "ready":
            for name in _KEPT_FROM_FOLDS:
                folder.report.with_name(name).unlink(missing_ok=True)
        folder.write_report(generation, files)


def _patients(generation: Generation, source: Source | None, progress: Progress) -> tuple[Cohort, list[str]]:
    if source:
        chunk = read_labelled(source, generation.reading, progress)
        cohort, notes = chunk.cohort, told(chunk.counts)
    else:
        cohort, notes = generation.cohort().part(Split.TEST), []
    if not len(cohort):
        remedy = "Name a file of other patients, or ingest a cohort that has a test split"
        raise InvalidInput(Problem("there are no patients to evaluate on", remedy))
    return cohort, notes


def _held_out(
    generation: Generation,
    chosen: Point,
    goal: Goal,
    cohort: Cohort,
    unseen: NDArray[np.bool_],
    seed: int,
    device: str,
    progress: Progress,
) -> tuple[Assessment, Bound]:
    model, task = generation.model(device), generation.task
    role = {point: role for role, point in roles(model.front, chosen, goal.limit(task))}
    points = [(role.get(point), point) for point in model.front.points]
    misses = []

    def runs() -> Iterator[Run]:
        for done, run in enumerate(replayed(model, points, cohort, seed), 1):
            progress("Replaying every strategy", done / len(points))
            if run.role == "chosen":
                misses.append(Misses.of(run.alerts.ratios["missed"], groups.patient_numbers(cohort), unseen))
            yield run

    time_only = groups.time_only_risk(generation.cohort().part(Split.TRAIN), task.target.alert, cohort.elapsed)
    assessment = assess(runs(), cohort, time_only, task, generation.terms, seed)
    return assessment, Bound(patients=misses[0].alerts, upper=misses[0].bound)


def _setting(
    generation: Generation, chosen: Point, goal: Goal, held_out: Assessment, trained_on: int | None
) -> Setting:
    cohort, reading, choice = generation.cohort(), generation.reading, goal.met_by(chosen)
    flow = {split.name.capitalize(): groups.flow(cohort.part(split), generation.task.target.alert) for split in Split}
    return Setting(
        task=generation.task,
        terms=generation.terms,
        unless=reading.unless,
        clock=reading.clock,
        training=generation.policy.training,
        outcome=reading.study.outcome,
        episodes=cohort.episodes is not None,
        chosen=chosen,
        budget=choice.budget,
        max_missed=choice.max_missed,
        flow=flow if trained_on is None else flow | {"Other cohort": held_out.flow},
        trained_on=trained_on,
    )
