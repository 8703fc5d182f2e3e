"""Why each patient got their advice: the results that move the risk most, and the rules that applied.

A column's effect is the change in the log-odds of the risk when all of the patient's results in it are replaced by
the training patients' median. A category has no median, and is hidden instead. This describes the model, not a cause.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ras_cli.core import follow
from ras_cli.core.cohort import Cohort, latest_row
from ras_cli.spec.reading import Profile
from ras_cli.spec.task import Column

if TYPE_CHECKING:
    from ras_cli.core.model import Advice, Fitted, Model

MOST_NAMED = 3
SMALLEST_EFFECT = 0.15
"""In log-odds."""
_BATCH_ROWS = 200_000
_RULES = {
    "on_alert": "sooner because of the alert (on_alert)",
    "max_gap": "a test is due again (max_gap)",
    "min_gap": "a test cannot be repeated yet (min_gap)",
    "always": "includes a test that is always done (always)",
}


def written(column: Column, value: float) -> str:
    return column.categories[int(value)] if column.categories else f"{float(f'{value:.4g}'):.10g}"


def reasons(model: Model, cohort: Cohort, advice: Advice, profiles: Mapping[str, Profile]) -> list[str]:
    """One short text for each history."""
    if not len(cohort):
        return []
    columns, ends = model.fitted.task.columns, cohort.offsets[1:] - 1
    rows = latest_row(~np.isnan(cohort.values))[ends]
    known = (rows >= cohort.offsets[:-1, None]) & ~cohort.ended[:, None]
    latest = np.take_along_axis(cohort.values, rows, axis=0)
    typical = np.array([profiles[c.name].percentiles[2] if c.name in profiles else np.nan for c in columns])
    effect = effects(model.fitted, cohort, advice.probabilities, known, typical)
    leading = np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :MOST_NAMED].tolist()
    visiting = advice.tests.sum(axis=1) > 0

    def reason(history: int) -> str:
        parts = []
        for verb, sign in (("raised", 1), ("lowered", -1)):
            moved = [c for c in leading[history] if sign * effect[history, c] >= SMALLEST_EFFECT]
            if named := [f"{columns[c].name} {written(columns[c], latest[history, c])}" for c in moved]:
                parts.append(f"risk {verb} by {', '.join(named)}")
        parts = parts or ["no result stands out" if known[history].any() else "no results yet"]
        if visiting[history]:
            parts += [text for rule, text in _RULES.items() if rule in advice.rules and advice.rules[rule][history]]
        if advice.rules["unless"][history]:
            parts.append(f"{', '.join(model.fitted.catalogue.named(cohort.barred[ends[history]]))} ruled out (unless)")
        return "; ".join(parts)

    return ["follow-up has ended" if ended else reason(history) for history, ended in enumerate(cohort.ended)]


def effects(
    fitted: Fitted,
    cohort: Cohort,
    probabilities: NDArray[np.float32],
    known: NDArray[np.bool_],
    typical: NDArray[np.float64],
) -> NDArray[np.float64]:
    """(histories, columns) logit(risk) - logit(risk had the column been `typical`) where `known`, else zero."""

    def log_odds(probabilities: NDArray[np.float32]) -> NDArray[np.float64]:
        risk = probabilities[:, fitted.task.target.alert].astype(np.float64).clip(1e-6, 1 - 1e-6)
        return np.log(risk / (1 - risk))

    found, actual, pairs = np.zeros(known.shape), log_odds(probabilities), np.argwhere(known)
    batch = np.cumsum(cohort.lengths[pairs[:, 0]]) // _BATCH_ROWS
    for some in filter(len, np.split(pairs, np.flatnonzero(np.diff(batch)) + 1)):
        histories, columns = some.T
        altered = cohort.take(histories)
        cells = np.arange(len(altered.time)), columns[altered.owner]
        altered.values[cells] = np.where(np.isnan(altered.values[cells]), np.nan, typical[cells[1]])
        otherwise = follow.situation(fitted.predictor, altered, fitted.answers.restated).probabilities
        found[histories, columns] = actual[histories] - log_odds(otherwise)
    return found
