"""How a feed differs from the training patients: plainly in another unit, or merely drifted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort
from ras_cli.spec.reading import Profile, Reading
from ras_cli.spec.task import Task
from ras_cli.tables.reading.plan import series
from ras_cli.tables.reading.scan import CROWD
from ras_cli.tables.splits import some_rows, training_rows

_PROFILED_ROWS = 200_000
_ROWS_PER_BATCH = 20_000
_MOST_KEPT = 40_000
_FACTORS = {10: 3.2, 100: 5, 1000: 25, 1_000_000: 1000}
"""Between units, each with the widest training range, as a ratio, from which illness could not move a value so far."""


def profiles(cohort: Cohort, task: Task) -> dict[str, Profile]:
    """Of the numeric columns that enough training patients have for no one's value to show."""
    rows = training_rows(cohort, _PROFILED_ROWS)
    owner, found = np.searchsorted(cohort.offsets, rows, side="right"), {}
    for column, values in zip(task.columns, cohort.values[rows].T, strict=True):
        known = ~np.isnan(values)
        if not column.categories and np.count_nonzero(np.diff(owner[known], prepend=-1)) >= CROWD / 2:
            least, *usual, most = np.percentile(values[known], (0.1, 1, 25, 50, 75, 99, 99.9))
            rounded = {"percentiles": [f"{value:.3g}" for value in usual], "extremes": [f"{least:.2g}", f"{most:.2g}"]}
            found[column.name] = Profile.model_validate(rounded)
    return found


@dataclass(frozen=True)
class Drift:
    other_unit: dict[str, str]
    """By column, what shows it."""
    notes: list[str]


class Sampler:
    """Keeps an even sample of each profiled column's values, with the patient of each, in bounded memory."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._kept: dict[str, list[tuple[NDArray[np.int32], NDArray[np.float32]]]] = {}

    def watch(self, batch: pa.RecordBatch) -> None:
        rows, keys = some_rows(len(batch), _ROWS_PER_BATCH), set(batch.schema.names)
        ranks = batch["rank"].to_numpy()[rows]
        for name in self._reading.profiles:
            if series(name) in keys:
                values = batch[series(name)].to_numpy()[rows]
            elif name in self._reading.coded and "column" in keys:
                own = batch["column"].to_numpy()[rows] == self._reading.coded.index(name)
                values = np.where(own, batch["value"].to_numpy()[rows], np.nan)
            else:
                continue
            kept, known = self._kept.setdefault(name, []), np.isfinite(values)
            kept.append((ranks[known], values[known]))
            if sum(len(values) for _, values in kept) > _MOST_KEPT:
                self._kept[name] = [(ranks[::2].copy(), values[::2].copy()) for ranks, values in kept]

    def drift(self) -> Drift:
        drift = Drift({}, [])
        for name, kept in self._kept.items():
            ranks, values = (np.concatenate(arrays) for arrays in zip(*kept, strict=True))
            profile = self._reading.profiles[name]
            low, _, _, _, high = profile.percentiles
            if not len(values) or (len(values) < CROWD and low <= values.min() and values.max() <= high):
                continue
            one_each = values[np.unique(ranks, return_index=True)[1]]
            if sign := _converted(values, ranks, profile) or _shifted(one_each, profile):
                drift.other_unit[name] = sign
            elif note := _drifted(values, len(one_each), profile):
                drift.notes.append(f"{name} {note}")
        return drift


def _converted(values: NDArray[np.float32], ranks: NDArray[np.int32], profile: Profile) -> str | None:
    """For any number of patients: the values are the training range in another unit, further off than illness goes.

    Only narrow ranges count, so one patient's albumin of 35 is caught, while no bilirubin is ever too high.
    """
    low, _, _, _, high = profile.percentiles
    if low <= 0:
        return None
    least, most = profile.extremes
    margin, unheard_of = max((high / low) ** 0.25, 1.1), (values < least / 2) | (values > most * 2)
    for sign, restored in _conversions(values, profile):
        fits = unheard_of & (restored >= low / margin) & (restored <= high * margin)
        if fits.mean() >= 0.8 or (fits.mean() >= 0.05 and len(np.unique(ranks[fits])) >= CROWD / 2):
            return f"{'its' if fits.mean() >= 0.8 else 'many of its'} values are {sign}"
    return None


def _conversions(values: NDArray[np.float32], profile: Profile) -> Iterator[tuple[str, NDArray[np.floating]]]:
    """Each change of unit that the column could have had, and the values with it undone."""
    low, _, median, _, high = profile.percentiles
    for factor in (factor for factor, widest in _FACTORS.items() if high / low <= widest):
        if factor != 100 or high <= 1:  # a hundredfold is only between a share and a percentage
            yield f"about {factor:,} times those of training", values / factor
        if (factor != 100 or high <= 100) and high / low <= _FACTORS[factor] ** 0.7:  # a count can fall to nothing
            yield f"about {factor:,} times smaller than in training", values * factor
    if low > 30 and 36 < median < 38.5 and high < 45:
        yield "Fahrenheit where training had Celsius", (values - 32) / 1.8
    if low > 86 and 97 < median < 101 and 100 < high < 113:
        yield "Celsius where training had Fahrenheit", values * 1.8 + 32


def _shifted(values: NDArray[np.float32], profile: Profile) -> str | None:
    """For a crowd: the whole spread of values has moved by a large factor. A list of the very ill is narrower."""
    low, lower, median, upper, high = profile.percentiles
    if len(values) < CROWD or lower <= 0 or low == high:
        return None
    first, typical, third = np.percentile(values, (25, 50, 75))
    if first <= 0 or third / first < (upper / lower) ** 0.5:
        return None
    ratio, (least, most) = max(typical / median, median / typical), profile.extremes
    rare, unseen = np.mean((values < low) | (values > high)), np.mean((values < least) | (values > most))
    if (ratio >= 1.5 and unseen >= 0.9) or (ratio >= 2 and rare >= 0.75) or ratio >= max(8, (upper / lower) ** 1.25):
        direction = "those of" if typical > median else "smaller than in"
        return f"its values are about {float(f'{ratio:.2g}'):,g} times {direction} training"
    return None


def _drifted(values: NDArray[np.float32], patients: int, profile: Profile) -> str | None:
    low, lower, _, upper, high = profile.percentiles
    slack = 0.005 * max(abs(low), abs(high))  # the percentiles are rounded
    if patients < CROWD:
        return None
    if (outside := np.mean((values < low - slack) | (values > high + slack))) > 0.1 + 1 / patients**0.5:
        return f"is outside the range of 98% of training values in {outside:.0%} of its results"
    for side, share in (("above", np.mean(values > upper + slack)), ("below", np.mean(values < lower - slack))):
        if share > 0.45 + 1 / patients**0.5:
            return f"is {side} the middle half of training values in {share:.0%} of its results"
    return None
