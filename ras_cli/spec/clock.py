"""Time: the kind that a cohort's times are of, and durations as people write them."""

import re
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from ras_cli.spec.base import Spec

DAY = 86_400.0
SECONDS = {
    "years": 365.25 * DAY,
    "months": 365.25 * DAY / 12,
    "weeks": 7 * DAY,
    "days": DAY,
    "hours": 3600.0,
    "minutes": 60.0,
    "seconds": 1.0,
}
_SHORT = {"y": "years", "yr": "years", "mo": "months", "w": "weeks", "wk": "weeks", "d": "days", "h": "hours"}
_SPELLINGS = {unit[:-1]: unit for unit in SECONDS} | _SHORT | {"hr": "hours", "min": "minutes", "sec": "seconds"}
_AMOUNT = r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*"


class Unit(NamedTuple):
    name: str | None
    length: float
    """In the cohort's own unit of time."""


def unit_named(word: str) -> str:
    """The key of SECONDS that a word such as `yr` or `Hours` stands for."""
    if unit := _SPELLINGS.get(word.strip().lower().removesuffix("s")):
        return unit
    raise ValueError(f"the unit is not one of {', '.join(SECONDS)}")


def split_duration(text: str) -> tuple[float, str | None]:
    """The amount and the unit of `6 months`, or of a bare `0.5`."""
    match = re.fullmatch(rf"{_AMOUNT}([a-z]*)\s*", text.lower())
    if not match or float(match[1]) == 0:
        raise ValueError("it is not a length of time above zero, such as 6 months or 48 hours")
    return float(match[1]), unit_named(match[2]) if match[2] else None


class Clock(Spec):
    """What a cohort's times mean: days since 1970 for dates, seconds since 1970 for timestamps, or numbers as given."""

    kind: Literal["date", "timestamp", "number"]
    unit: str | None = None
    """Of numeric times, and of durations written without one."""
    zoned: bool = False
    """Timestamps came with UTC offsets, and are held in UTC."""
    whole: bool = False
    """Numeric times were all whole numbers."""

    @property
    def seconds(self) -> float | None:
        """The length of one unit of the cohort's time, if it is known."""
        return {"date": DAY, "timestamp": 1.0, "number": SECONDS.get(self.unit or "")}[self.kind]

    @property
    def tick(self) -> float | None:
        """The smallest step of a planned wait."""
        return {"date": 1.0, "timestamp": 60.0, "number": 1.0 if self.whole else None}[self.kind]

    @property
    def shown(self) -> Unit:
        """The unit to give figures such as a delay in."""
        name = self.unit or {"date": "days", "timestamp": "hours", "number": None}[self.kind]
        return Unit(name, self.length(f"1 {name or ''}"))

    def length(self, duration: str) -> float:
        """A duration as written, in the cohort's unit of time."""
        amount, unit = split_duration(duration)
        if unit is None and self.kind == "number":
            return amount
        if (unit := unit or self.unit) is None:
            raise ValueError(f"{duration} has no unit, and the study has no time_unit")
        if self.seconds is None:
            raise ValueError(f"{duration} has a unit, but the times are numbers and the study has no time_unit")
        return round(amount * SECONDS[unit] / self.seconds, 9)

    def describe(self, duration: float) -> str:
        """A duration in the largest unit that it has two of, or exactly one."""
        if self.seconds is None:
            return f"{duration:.3g}"
        amounts = {unit: duration * self.seconds / length for unit, length in SECONDS.items()}
        for unit, amount in amounts.items():
            if abs(amount - 1) < 0.02:
                return f"1 {unit[:-1]}"
            if amount >= 1.98 and (unit != "weeks" or amount % 1 == 0):
                return f"{round(amount, 1):g} {unit}"
        return f"{amounts['seconds']:.2g} seconds"

    def today(self) -> float | None:
        """The present on this clock: local unless the times are zoned. None for numeric times."""
        if self.kind == "number":
            return None
        now = datetime.now(UTC if self.zoned else None).replace(tzinfo=UTC, microsecond=0).timestamp()
        return now // DAY if self.kind == "date" else now
