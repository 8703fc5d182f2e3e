"""Cells as dates and timestamps, in seconds since 1970. Nothing is rolled over, and no century is guessed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec.clock import DAY
from ras_cli.spec.study import DateOrder
from ras_cli.spec.visit import NO_NUMBER
from ras_cli.tables.cells.numbers import read_numbers
from ras_cli.tables.cells.text import encoded, flags, floats, is_text, text

INVALID = np.inf
EXCEL_DAYS = (10_000, 125_000)
"""Day numbers from 1927 to 2242."""
_EXCEL_1970 = 25_569
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_RESPELLINGS = (
    (r"^(\d{4})(\d\d)(\d\d)(?:\.0+$)?($|[t ])", r"\1-\2-\3\4"),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +|(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"^(\d\d?)([a-z]{3})(\d{4})", r"\1-\2-\3"),
)
_PATTERN = (
    r"^(?P<a>\d{1,4}|[a-z]{3,9})[-/. ]+(?P<b>\d\d?|[a-z]{3,9})[-/., ]+(?P<c>\d{1,4})"
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?)[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,]\d+)?)? *(?P<half>[ap]m)?"
    r" *(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<sign>[-+])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)?)?$"
)


@dataclass(frozen=True)
class Moments:
    seconds: NDArray[np.float64]
    """Whole ones. NaN where blank, and INVALID where the cell is no date."""
    zoned: NDArray[np.bool_]


def read_moments(cells: pa.Array, order: DateOrder | None) -> Moments:
    """Without an order, a date that needs one is invalid."""
    typed = cells if pa.types.is_temporal(cells.type) else _iso(cells)
    if typed is not None:
        zone = getattr(typed.type, "tz", None)
        ticks = typed.cast(pa.timestamp("ms", zone), safe=False).cast(pa.int64())
        return Moments(np.floor(floats(ticks, np.float64) / 1000), np.full(len(cells), zone is not None))
    positions, distinct = encoded(cells)
    written = pc.utf8_lower(text(distinct).fill_null(""))
    moments = _spelt(written, order)
    if order == "excel":
        days = read_numbers(pc.replace_substring(written, ",", "."), "point", np.float64).values
        counted = (days >= EXCEL_DAYS[0]) & (days < EXCEL_DAYS[1])
        moments.seconds[counted] = np.round((days[counted] - _EXCEL_1970) * DAY)
    moments.seconds[flags(pc.is_in(written, pa.array(NO_NUMBER, pa.string())))] = np.nan
    return Moments(moments.seconds[positions], moments.zoned[positions])


def misfits(cells: pa.Array) -> dict[DateOrder, int] | None:
    """How many distinct cells each order fails on. None where the order changes nothing."""
    if not is_text(cells) or _iso(cells) is not None:
        return None
    days, months = (read_moments(cells.unique(), order).seconds for order in ("day-first", "month-first"))
    if np.array_equal(days, months, equal_nan=True):
        return None
    return {"day-first": int((days == INVALID).sum()), "month-first": int((months == INVALID).sum())}


def _iso(cells: pa.Array) -> pa.Array | None:
    for zone in (None, "UTC") if is_text(cells) else ():
        try:
            cells.slice(0, 100).cast(pa.timestamp("us", zone))  # a cast that fails on many cells is slow
            return cells.cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            continue
    return None


def _spelt(written: pa.Array, order: DateOrder | None) -> Moments:
    for pattern, replacement in _RESPELLINGS:
        written = pc.replace_substring_regex(written, pattern, replacement)
    found = pc.extract_regex(written, _PATTERN)
    groups = {field.name: cells.fill_null("") for field, cells in zip(found.type, found.flatten(), strict=True)}

    def number(group: str) -> NDArray[np.int64]:
        return pc.if_else(pc.ascii_is_decimal(groups[group]), groups[group], "0").cast(pa.int64()).to_numpy()

    def month_named(group: str) -> NDArray[np.int64]:
        return pc.index_in(pc.utf8_slice_codeunits(groups[group], 0, 3), pa.array(_MONTHS)).fill_null(-1).to_numpy() + 1

    a, b, c = number("a") + month_named("a"), number("b") + month_named("b"), number("c")
    either = (a == b) | (order == "day-first")
    forms = [a > 999, month_named("a") > 0, (month_named("b") > 0) | either, np.full(len(a), order == "month-first")]
    year, month, day = np.select(forms, np.array([(a, b, c), (c, a, b), (c, b, a), (c, a, b)]))
    first, following = (((year - 1970) * 12 + month + k).astype("M8[M]").astype("M8[D]").astype(int) for k in (-1, 0))
    hour, minute, second = number("hour"), number("minute"), number("second")
    valid = (year > 999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    valid &= (hour * 60 + minute <= 24 * 60) & (minute < 60) & (second < 61)
    hour = np.select(
        [flags(pc.equal(groups["half"], half)) for half in ("am", "pm")], [hour % 12, hour % 12 + 12], hour
    )
    offset = np.where(flags(pc.equal(groups["sign"], "-")), -1, 1) * (number("hours") * 60 + number("minutes"))
    seconds = (first + day - 1) * DAY + (hour * 60 + minute - offset) * 60 + second
    return Moments(np.where(valid, seconds, INVALID), flags(pc.not_equal(groups["zone"], "")))
