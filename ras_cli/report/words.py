"""Figures as people read them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ras_cli.spec.evaluation import Estimate, Evaluation, Result, Setting

ABSENT = "\N{EN DASH}"
_SHARES = {"sensitivity", "specificity", "ppv", "npv", "missed", "false_alerts", "fresh", "saving", "rate"}
_GAPS = {"gap", "cvar"}
_LOWER_IS_BETTER = {"cost", "visits", "missed", "false_alerts", "delay", *_GAPS}
_NAMES = {"recorded": "Care as recorded", "full": "Every test", "none": "No tests"}


def number(value: float, digits: int = 3) -> str:
    """About this many significant digits, and never an exponent."""
    places = min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 6) if value else 0
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def percent(share: float) -> str:
    """With a decimal where rounding would make a few look like none, or most like all."""
    return f"{share:.1%}" if 0 < abs(share) < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


@dataclass(frozen=True)
class Words:
    """In the currency, clock and unit of count of one study."""

    evaluation: Evaluation

    @property
    def setting(self) -> Setting:
        return self.evaluation.setting

    @property
    def one_visit(self) -> bool:
        return self.setting.task.timing is None

    @property
    def unit(self) -> str:
        """What a mean is per."""
        return "episode" if self.setting.episodes else "patient"

    @property
    def rows(self) -> str:
        """What accuracy is counted over."""
        return "patients" if self.one_visit else "recorded times"

    @property
    def outcome(self) -> str:
        """What makes a row positive, to follow "The outcome is"."""
        outcome, target = self.setting.outcome, self.setting.task.target
        clock = self.setting.clock
        within = f" within {self.duration(clock.length(outcome.within))}" if clock and outcome.within else ""
        if outcome.event:
            return f"the event “{outcome.event} is {' or '.join(outcome.is_) or 'true'}”{within}"
        if outcome.at:
            return f"the event dated by {outcome.at}{within}"
        changes = {"rising by": outcome.rises, "falling by": outcome.falls}
        for verb, amount in (changes | {"reaching": outcome.reaches, "falling to": outcome.falls_to}).items():
            if amount is not None:
                return f"{outcome.column} {verb} {amount:g}{within}"
        above, below = outcome.cuts[: target.alert][-1:], outcome.cuts[target.alert :][:1]
        limits = " and ".join([*(f"at least {cut:g}" for cut in above), *(f"under {cut:g}" for cut in below)])
        return f"{outcome.column} being “{target.classes[target.alert]}”" + (f" ({limits})" if limits else "")

    def money(self, amount: float) -> str:
        return f"{number(amount)} {self.setting.terms.currency or ''}".strip()

    def duration(self, length: float) -> str:
        clock = self.setting.clock
        return clock.describe(length) if clock and length else number(length)

    def name(self, result: Result) -> str:
        return _NAMES[result.kind] if result.name == result.kind and result.kind in _NAMES else result.name

    def figure(self, name: str, value: float) -> str:
        return self._format(name)(value)

    def interval(self, name: str, estimate: Estimate) -> str:
        """Empty where both ends read the same."""
        low, high = self.figure(name, estimate.low), self.figure(name, estimate.high)
        return "" if low == high else f"{low} to {high}"

    def difference(self, name: str, value: float) -> str:
        """Signed, and in points where the figure is a percentage."""
        size = self.figure(name, abs(value)).removesuffix("%")
        return size if not value else ("+" if value > 0 else "\N{MINUS SIGN}") + size

    @staticmethod
    def side(name: str, difference: Estimate) -> str | None:
        """How the chosen strategy stands, where the interval of its difference from another leaves out zero."""
        if difference.low <= 0 <= difference.high:
            return None
        return "better" if (difference.value < 0) == (name in _LOWER_IS_BETTER) else "worse"

    def _format(self, name: str) -> Callable[[float], str]:
        if name in _SHARES:
            return percent
        if name in ("auroc", "auprc", "f1"):
            return "{:.3f}".format
        if name in _GAPS:
            return lambda value: percent(value / (self.evaluation.main.untested_gap or 1))
        unit = self.setting.clock.shown.length if self.setting.clock and name == "delay" else 1
        return lambda value: number(value / unit)
