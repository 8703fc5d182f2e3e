"""A cohort as read becomes one to train on: split, with its classes and categories in order, and checked."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED, Cohort, Split
from ras_cli.spec.errors import InvalidInput
from ras_cli.spec.task import Task
from ras_cli.tables.assembly.piece import NO_SPLIT
from ras_cli.tables.cells.categories import key, natural
from ras_cli.tables.extract import Extract
from ras_cli.tables.leaks import find_leaks
from ras_cli.tables.learning import Findings
from ras_cli.tables.names import some
from ras_cli.tables.splits import assign
from ras_cli.tables.written import Written

_SHARES = (64, 16, 20)


def divided(cohort: Cohort, written: Written, findings: Findings, seed: int) -> NDArray[np.int8]:
    """(histories,) the split that a column gives, or else a random one."""
    if not written.study.split:
        return assign(cohort, _SHARES, seed)
    if blank := len(set(cohort.patients[cohort.split == NO_SPLIT])):
        cause = f"{written.study.split} is blank for {blank:,} patients"
        raise InvalidInput(written.about(written.study.split, cause, "Fill it in, or write `split: null` in the study"))
    split, rest = cohort.split.copy(), np.flatnonzero(cohort.split != Split.TEST)
    if len(np.unique(split[rest])) == 1:
        findings.notes.append(
            "the split has no train or no validation patients, so those outside test were divided 80/20"
        )
        split[rest] = assign(cohort.take(rest), _SHARES[:2], seed)
    return split


def with_sorted_classes(cohort: Cohort, task: Task, written: Written) -> tuple[Cohort, Task]:
    """So that the order of rows does not matter. The alert class is set too."""
    outcome, classes = written.study.outcome, task.target.classes
    if outcome.kind == "state" and not outcome.cuts and not outcome.classes:
        classes = tuple(sorted(classes, key=natural))
        moved = np.array([*map(classes.index, task.target.classes), UNLABELLED], np.int8)
        cohort = replace(cohort, labels=moved[cohort.labels])
    target = task.target.model_copy(update={"classes": classes, "alert": _alert(classes, written)})
    return cohort, task.model_copy(update={"target": target})


def sort_categories(cohort: Cohort, task: Task) -> Task:
    """Renumber the cohort's values in place. A category that only test patients have counts as missing."""
    columns, learnt = list(task.columns), np.repeat(cohort.split != Split.TEST, cohort.lengths)
    for position, column in enumerate(columns):
        if met := column.categories:
            codes = np.nan_to_num(cohort.values[:, position], nan=len(met)).astype(np.uint8)
            seen = np.bincount(codes[learnt], minlength=len(met))
            names = sorted([name for name, count in zip(met, seen, strict=False) if count] or met[:1], key=natural)
            moved = [names.index(name) if name in names else np.nan for name in met]
            cohort.values[:, position] = np.array([*moved, np.nan], np.float32)[codes]
            columns[position] = column.model_copy(update={"categories": tuple(names)})
    return task.model_copy(update={"columns": tuple(columns)})


def _alert(classes: tuple[str, ...], written: Written) -> int:
    outcome, keys = written.study.outcome, [key(name) for name in classes]
    if len(classes) < 2:
        cause = f"the outcome has {'only one class' if classes else 'no value'}"
        raise InvalidInput(written.about(outcome.column or "", cause, "Check the column, or give a cohort with both"))
    if outcome.alert is None and (outcome.cuts or outcome.kind != "state"):
        return len(classes) - 1
    if (alert := key(outcome.alert or "1")) in keys:
        return keys.index(alert)
    cause = (
        f"{outcome.alert} is not a class of the outcome" if outcome.alert else "it is not clear which class to alert on"
    )
    raise InvalidInput(
        written.study_file.problem(("outcome", "alert"), cause, f"Set `outcome.alert` to one of {some(classes)}")
    )


def check_classes(cohort: Cohort, task: Task, written: Written, extract: Extract) -> None:
    """Training and validation each need rows with the alert class and rows without."""
    problems, outcome, alert = [], written.study.outcome, task.target.classes[task.target.alert]
    for split in (Split.TRAIN, Split.VALIDATION):
        labels = cohort.labels[(cohort.split == split)[cohort.owner] & (cohort.labels != UNLABELLED)]
        if (alerts := np.count_nonzero(labels == task.target.alert)) in (0, len(labels)):
            holds = (
                f"one class: {'every' if alerts else 'no'} labelled row is {alert}"
                if len(labels)
                else "no labelled row"
            )
            remedy = "Check how the outcome is defined; or give more patients, or another split"
            column = outcome.column or outcome.event or outcome.at
            problems.append(extract.rows.problem(f"the {split.name.lower()} split holds {holds}", remedy, column))
    if problems:
        raise InvalidInput(*problems)


def check_leaks(cohort: Cohort, task: Task, written: Written, findings: Findings) -> None:
    outcome = written.study.outcome
    leaks = find_leaks(cohort, task, outcome.column or outcome.event or outcome.at or "")
    remedy = "Remove it: it can be neither free nor a test"
    if problems := [
        written.about(leak.column, f"{leak.column} is a leak: it gives the outcome away", remedy)
        for leak in leaks
        if leak.certain
    ]:
        raise InvalidInput(*problems)
    findings.warnings += [
        f"{leak.column} is a likely leak: alone it predicts the outcome with AUROC {leak.auroc:.3f}. Remove it if "
        "it is derived from the outcome, or known only after it"
        for leak in leaks
    ]
