"""Figures by subgroup and by elapsed time, and the patients of each split. Small groups are left out."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED, Cohort
from ras_cli.core.evidence.bootstrap import Bootstrap, Draws, estimates
from ras_cli.core.evidence.figures import Alerts, Ratio
from ras_cli.spec.evaluation import SMALLEST_GROUP, Flow, Group, Period, Subgroups

MOST_GROUPS = 30
"""Of one column; the largest are shown."""
MOST_PERIODS = 6
SUBGROUP_SHARES = ("sensitivity", "ppv", "missed")


def patient_numbers(cohort: Cohort) -> NDArray[np.int64]:
    """(histories,) the same number for episodes of one patient, counting from 0."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(patient, len(numbers)) for patient in cohort.patients], dtype=np.int64)


def _about(patients: int) -> int:
    return patients - patients % 5


def _auroc(alerts: Alerts, risk: NDArray[np.floating], rows: NDArray[np.bool_], bootstrap: Bootstrap) -> Draws:
    """Undefined where few patients stand behind the positive rows, or behind the negative ones."""
    classes = (rows & alerts.positive, rows & alerts.labelled & ~alerts.positive)
    if min(bootstrap.patients(alerts.owner[each]) for each in classes) < SMALLEST_GROUP:
        return np.array([np.nan])
    return bootstrap.areas(alerts, risk, rows)["auroc"]


def _group(chosen: Alerts, recorded: Alerts, inside: NDArray[np.bool_], bootstrap: Bootstrap) -> Group:
    whole = {name: chosen.ratios[name] for name in ("cost", *SUBGROUP_SHARES)}
    whole["recorded_cost"] = recorded.ratios["cost"]
    ratios = {name: Ratio(ratio.part * inside, ratio.whole * inside) for name, ratio in whole.items()}
    draws = {
        name: bootstrap.ratio(r) for name, r in ratios.items() if bootstrap.patients(r.whole > 0) >= SMALLEST_GROUP
    }
    for name, alerts in (("auroc", chosen), ("recorded_auroc", recorded)):
        draws[name] = _auroc(alerts, alerts.risk, inside[alerts.owner], bootstrap)
    found = estimates(draws)
    found |= {name: bootstrap.widened(found[name], ratios[name]) for name in SUBGROUP_SHARES if name in found}
    return Group(patients=_about(bootstrap.patients(inside)), figures=found)


def subgroups(chosen: Alerts, recorded: Alerts, values: NDArray[np.object_], bootstrap: Bootstrap) -> Subgroups:
    """By the value (histories,) of one column. A small group is not even named: its name could be an id."""
    names, position, sizes = np.unique(values.astype(str), return_inverse=True, return_counts=True)
    groups = {
        str(names[group]): _group(chosen, recorded, position == group, bootstrap)
        for group in np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS])
        if bootstrap.patients(position == group) >= SMALLEST_GROUP
    }
    return Subgroups(groups=groups, hidden=len(names) - len(groups))


def time_only_risk(training: Cohort, alert: int, elapsed: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of positive rows among the training rows at about the same time since the first row."""
    labelled = training.labels != UNLABELLED
    time, positive = training.elapsed[labelled], training.labels[labelled] == alert
    bins = int(np.clip(np.sqrt(positive.sum()) / 2, 2, 40))
    edges = np.unique(np.quantile(time[positive], np.arange(1, bins) / bins)) if positive.any() else np.empty(0)
    level = np.searchsorted(edges, time)
    rows = np.bincount(level)
    filled = rows > 0
    centres, rates = (np.bincount(level, x)[filled] / rows[filled] for x in (time, positive))
    return np.interp(elapsed, centres, rates)


def periods(
    chosen: Alerts, recorded: Alerts, time_only: NDArray[np.float64], bootstrap: Bootstrap
) -> tuple[Period, ...]:
    """Stretches of follow-up with about equal numbers of positive rows. Inside one, the clock tells little."""
    if not chosen.positive.any():
        return ()
    time = chosen.trace.time
    count = int(np.clip(bootstrap.patients(chosen.owner[chosen.positive]) // SMALLEST_GROUP, 1, MOST_PERIODS))
    cuts = np.quantile(time[chosen.positive], np.arange(1, count) / count)
    edges = np.unique([0, *(float(f"{cut:.2g}") for cut in cuts), np.inf])  # rounded, or it is one patient's time
    risks: dict[str, NDArray] = {"chosen": chosen.risk, "recorded": recorded.risk, "time_only": time_only}
    found = []
    for start, end in pairwise(edges):
        rows = chosen.labelled & (time >= start) & (time < end)
        patients = bootstrap.patients(chosen.owner[rows])
        if patients >= SMALLEST_GROUP:
            draws = {name: _auroc(chosen, risk, rows, bootstrap) for name, risk in risks.items()}
            draws["rate"] = bootstrap.ratio(Ratio(chosen.count(rows & chosen.positive), chosen.count(rows)))
            found.append(Period(start=start, patients=_about(patients), figures=estimates(draws)))
    return tuple(found)


def flow(cohort: Cohort, alert: int) -> Flow:
    patients = len(set(cohort.patients))
    if patients < SMALLEST_GROUP:
        return Flow(patients=None if patients else 0)
    positive = cohort.labels == alert
    cases = len(set(cohort.patients[cohort.owner[positive]]))
    small = 0 < cases < SMALLEST_GROUP
    return Flow(
        patients=patients,
        histories=len(cohort),
        rows=len(cohort.time),
        labelled_rows=int((cohort.labels != UNLABELLED).sum()),
        positive_rows=None if small else int(positive.sum()),
        positive_patients=None if small else cases,
        follow_up=float(np.median(cohort.follow_up)),
    )
