"""Training and the choice repeated in folds, so that every patient is judged by a model that never met them."""

from dataclasses import replace

import numpy as np

from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.evidence.assess import assess
from ras_cli.core.evidence.groups import time_only_risk
from ras_cli.core.evidence.runs import Run, pooled, replayed, roles
from ras_cli.core.model import Fitted, Model
from ras_cli.core.progress import Progress
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.evaluation import Assessment
from ras_cli.spec.task import Task, Terms
from ras_cli.spec.training import Training
from ras_cli.steps.choice import Goal
from ras_cli.tables.splits import assign

_TRAIN_AND_VALIDATION = (0.8, 0.2)


def resplit(cohort: Cohort, folds: int, seed: int) -> list[Cohort]:
    """The cohort once per fold: that fold is its test split, and the others are divided anew."""
    fold = assign(cohort, [1 / folds] * folds, seed)
    found = []
    for left_out in range(folds):
        others = np.flatnonzero(fold != left_out)
        split = np.full(len(cohort), Split.TEST, dtype=np.int8)
        split[others] = assign(cohort.take(others), _TRAIN_AND_VALIDATION, seed + left_out)
        found.append(replace(cohort, split=split))
    return found


def cross_validate(
    cohort: Cohort, task: Task, terms: Terms, training: Training, goal: Goal, folds: int, progress: Progress
) -> Assessment:
    splits = resplit(cohort, folds, training.seed)
    _check(splits, task.target.alert)
    runs: list[list[Run]] = []
    time_only = []
    for number, split in enumerate(splits, 1):
        told = _prefixed(progress, f"Fold {number} of {folds}")
        model = Model.fit(Fitted.fit(task, split, training, told), terms, split, training, told)
        try:
            chosen = goal.choose(model, split)
        except InvalidInput as refused:
            problems = (replace(problem, cause=f"in fold {number}, {problem.cause}") for problem in refused.problems)
            raise InvalidInput(*problems) from None
        test = split.part(Split.TEST)
        runs.append(list(replayed(model, roles(model.front, chosen, goal.limit(task)), test, training.seed)))
        time_only.append(time_only_risk(split.part(Split.TRAIN), task.target.alert, test.elapsed))
    in_order = cohort.take(np.concatenate([np.flatnonzero(split.split == Split.TEST) for split in splits]))
    return assess(pooled(runs), in_order, np.concatenate(time_only), task, terms, training.seed)


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda work, share: progress(f"{prefix}: {work}", share)


def _check(splits: list[Cohort], alert: int) -> None:
    """Before any training: each fold has patients, and both outcomes to learn from and to choose by."""
    for cohort in splits:
        labels = (cohort.labels[cohort.split[cohort.owner] == part] for part in (Split.TRAIN, Split.VALIDATION))
        if Split.TEST not in cohort.split or any(len(set(each[each >= 0] == alert)) < 2 for each in labels):
            cause = f"of {len(splits)} folds, one would be empty or leave a single outcome to learn from"
            raise InvalidInput(Problem(cause, "Change --folds, or add patients"))
