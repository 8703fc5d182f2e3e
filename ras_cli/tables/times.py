"""Times on a cohort's clock: in from a flag, and out in the kind that they came in."""

from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.spec.clock import DAY, Clock
from ras_cli.spec.errors import UsageError
from ras_cli.spec.reading import Reading
from ras_cli.tables.cells.dates import read_moments
from ras_cli.tables.cells.numbers import read_number


def to_arrow(times: NDArray[np.float64], clock: Clock) -> pa.Array:
    """Null for NaN. The type depends on the clock alone, so every piece of an output has the same."""
    absent = ~np.isfinite(times)
    times = np.where(absent, 0, times)
    if clock.kind == "number":
        return pa.array(times, mask=absent)
    if clock.kind == "date":
        return pa.array(np.round(times).astype(np.int32), pa.date32(), mask=absent)
    return pa.array(np.round(times).astype(np.int64), pa.timestamp("s", "UTC" if clock.zoned else None), mask=absent)


def parse_moment(value: str | float | date, reading: Reading, flag: str = "--as-of") -> float:
    """A date without a time of day is the end of that day."""
    clock, written = reading.clock, str(value).strip()
    if clock is None:
        raise UsageError(f"{flag} does not apply to one-visit diagnosis, which has no time.")
    if clock.kind == "number":
        if not np.isfinite(number := read_number(written, "point")[0]):
            raise UsageError(f"{flag} {value} is not a number, as the times of this project are.")
        return number
    moments = read_moments(pa.array([written]), reading.study.dates.get(reading.study.time or ""))
    seconds, timed = float(moments.seconds[0]), ":" in written
    if not np.isfinite(seconds):
        raise UsageError(f"{flag} {value} is not a date such as 2031-09-14, or a time such as 2031-09-14T08:00.")
    if clock.kind == "date":
        return seconds // DAY
    if timed and moments.zoned[0] != clock.zoned:
        has = "needs a UTC offset, as the times of this project have one"
        raise UsageError(f"{flag} {value} {has if clock.zoned else 'has a UTC offset, and the project has none'}.")
    return seconds if timed or seconds % DAY else seconds + DAY - 1
