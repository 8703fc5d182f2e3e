"""What `ingest` says that it understood."""

import numpy as np

from ras_cli.core.cohort import Cohort, Split
from ras_cli.spec.reading import Reading, SplitSummary, Summary
from ras_cli.spec.study import Ending, Outcome
from ras_cli.tables.assembly.piece import AFTER_THE_END
from ras_cli.tables.learning import Findings
from ras_cli.tables.names import some
from ras_cli.tables.tally import told
from ras_cli.tables.written import Written


def summarise(cohort: Cohort, reading: Reading, written: Written, findings: Findings) -> Summary:
    splits = {split.name.lower(): _of_split(cohort, split, reading) for split in Split}
    if findings.counts[AFTER_THE_END] > len(cohort.time) / 4:
        findings.warnings.append("many rows come after the event or an exit. Check that `at` names the time of it")
    return Summary(
        roles={role: words for role, words in _roles(reading, written).items() if words},
        guesses=tuple(findings.guesses),
        patients=sum(split.patients for split in splits.values()),
        histories=len(cohort),
        rows=len(cohort.time),
        visits=int(np.count_nonzero(cohort.done.any(axis=1))),
        splits=splits,
        tests={name: int(np.count_nonzero(done)) for name, done in zip(reading.task.tests, cohort.done.T, strict=True)},
        ignored=tuple(findings.ignored),
        notes=(*findings.notes, *told(findings.counts)),
        warnings=tuple(findings.warnings),
    )


def _of_split(cohort: Cohort, split: Split, reading: Reading) -> SplitSummary:
    classes, own = reading.task.target.classes, cohort.split == split
    unlabelled, *counts = np.bincount(cohort.labels[np.repeat(own, cohort.lengths)] + 1, minlength=len(classes) + 1)
    labels = dict(zip(classes, map(int, counts), strict=True))
    return SplitSummary(patients=len(set(cohort.patients[own])), labels=labels, unlabelled=int(unlabelled))


def _roles(reading: Reading, written: Written) -> dict[str, str | None]:
    study, task, clock = reading.study, reading.task, reading.clock
    time, interval = "none: one-visit diagnosis", None
    if clock and task.timing:
        time = f"{study.time} ({(clock.unit or 'numbers') if clock.kind == 'number' else clock.kind + 's'})"
        interval = f"{clock.describe(task.timing.shortest)} to {clock.describe(task.timing.longest)}"
        interval += "" if written.study.interval.min else " (from the median gap between visits)"
    return {
        "id": study.id,
        "episode": study.episode,
        "time": time,
        "results": f"one per row: {study.long.name}, {study.long.value}" if study.long else None,
        "outcome": f"{_outcome(study.outcome)}; alert on {task.target.classes[task.target.alert]}",
        "exit": _ending(study.exit.column, study.exit) if study.exit else None,
        "interval": interval,
        "split": study.split or "64/16/20 by patient, stratified",
        "free": some(written.costs.free),
        "categories": some(column.name for column in task.columns if column.categories),
        "subgroups": some(study.subgroups),
    }


def _ending(column: str | None, ending: Ending) -> str:
    if column is None:
        return str(ending.at)
    return f"{column} is {' or '.join(ending.is_) or 'true'}" + (f" at {ending.at}" if ending.at else "")


def _outcome(outcome: Outcome) -> str:
    if outcome.kind == "event":
        return f"{_ending(outcome.event, outcome)} within {outcome.within}"
    changes = {
        "rises by": outcome.rises,
        "falls by": outcome.falls,
        "reaches": outcome.reaches,
        "falls to": outcome.falls_to,
    }
    for verb, amount in changes.items():
        if amount is not None:
            return f"{outcome.column} {verb} {amount:g} within {outcome.within}"
    return str(outcome.column) + (f" cut at {', '.join(f'{cut:g}' for cut in outcome.cuts)}" if outcome.cuts else "")
