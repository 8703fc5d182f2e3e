"""What the first rows of a table suggest about the roles of its columns."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ras_cli.spec import limits
from ras_cli.spec.layouts import CLERICAL, DEMOGRAPHIC, HINTS
from ras_cli.spec.visit import SPLITS
from ras_cli.tables.draft.results import Result, coded_results, column_results, panels
from ras_cli.tables.draft.sample import Sample
from ras_cli.tables.extract import Extract
from ras_cli.tables.roles import implied, likely


@dataclass(frozen=True)
class Survey:
    settings: dict[str, Any]
    """As in study.yaml."""
    candidates: dict[str, list[str]]
    """By role, the columns that might have it."""
    classes: list[str]
    """Of the outcome, if one was guessed."""
    dated: bool
    free: list[str]
    constant: list[str]
    """Other columns that never change for a patient."""
    panels: list[list[Result]]
    """The most frequent first."""
    left_out: list[str]


def survey(extract: Extract, encoding: str) -> Survey:
    settings = implied(extract)
    candidates = {role: likely(role, extract.names if role == "outcome" else extract.rows.names) for role in HINTS}
    sample = Sample.of(extract.rows, settings.setdefault("id", [*candidates["id"], *extract.rows.names][0]))
    settings = _guessed(candidates, sample) | settings
    time, long = settings.get("time"), settings.get("long", {})
    outcome = {} if long else _outcome(extract, candidates["outcome"], sample, over_time=bool(time))
    classes = sample.levels(outcome["column"]) if outcome.keys() == {"column"} else []

    taken = {outcome.get("column"), *candidates["outcome"], *long.values(), *map(str, settings.values())}
    others = [name for name in extract.names if name not in taken and not re.search(CLERICAL, name.lower())]
    free = [name for name in others if re.fullmatch(DEMOGRAPHIC, name.lower())]
    free += ["age"] if "birth" in settings and "age" not in free else []
    free += ["sex"] if "sex" in extract.layout.derived and extract.holder("sex") else []
    others = [name for name in others if name not in free]
    constant = [name for name in others if not extract.rows.has(name) or (time and not sample.varies(name))]
    if long:
        results, left_out = coded_results(extract, sample, settings, encoding)
    else:
        results, left_out = column_results(sample, [name for name in others if name not in constant])
    dated = bool(time and np.isfinite(sample.moments(time)).any())
    return Survey(
        settings | {"outcome": outcome}, candidates, classes, dated, free, constant, panels(results), left_out
    )


def _guessed(candidates: dict[str, list[str]], sample: Sample) -> dict[str, Any]:
    """The roles that a column's name and its cells agree on."""
    guessed: dict[str, Any] = {}
    long = {role: names[0] for role in ("name", "value", "unit", "available") if (names := candidates[role])}
    if {"name", "value"} <= long.keys() and sample.varies(long["name"]):
        guessed["long"] = long
    times = (name for name in candidates["time"] if name not in guessed.get("long", {}).values())
    if time := next(filter(sample.varies, times), None):
        guessed["time"] = time
    if splits := [name for name in candidates["split"] if set(map(str.lower, sample.levels(name))) <= SPLITS.keys()]:
        guessed["split"] = splits[0]
    return guessed


def _outcome(extract: Extract, candidates: list[str], sample: Sample, over_time: bool) -> dict[str, Any]:
    """A column that never changes over time is more likely an event than a state, and is left to the user."""
    if known := [outcome for outcome in extract.layout.outcomes if extract.holder(outcome["column"])]:
        return known[0]
    states = (name for name in candidates if extract.rows.has(name) and (sample.varies(name) or not over_time))
    return next(({"column": name} for name in states if 2 <= len(sample.levels(name)) <= limits.CLASSES), {})
