"""One patient on a terminal: results, risk over time and the planned visit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ras_cli.core.cohort import Cohort
from ras_cli.core.evidence.reasons import written
from ras_cli.report.words import listed, number, percent
from ras_cli.spec.reading import Reading

_MOST_TIMES = 24
_BAR = 30
_STEPS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Patient:
    """One history, and what the model makes of it."""

    history: Cohort
    reading: Reading
    currency: str | None
    times: Sequence[Any]
    """Of each row, in the kind that came in."""
    risks: Sequence[float]
    """At each row."""
    threshold: float
    advice: dict[str, Any]
    """The row that `ras schedule --explain` gives."""
    episodes: int


def drawing(patient: Patient, printable: Callable[[str], str]) -> Iterator[RenderableType]:
    """`printable` makes users' text safe to show."""
    advice = patient.advice
    title = f"Patient {advice['patient']}"
    if "episode" in advice:
        title += f", episode {advice['episode']} (one of {patient.episodes})"
    yield Text(printable(title), style="bold")
    yield from ("", _results(patient, printable), "")
    if patient.reading.clock:
        yield from (_risks(patient, printable), "")
    level = "at or over" if advice["risk"] >= patient.threshold else "under"
    yield printable(f"Risk: {percent(advice['risk'])}, {level} the alert threshold of {percent(patient.threshold)}.")
    yield Text(printable(_plan(patient)), style="bold")
    yield printable(f"Why: {advice['reason']}.")


def _table(*titles: str) -> Table:
    return Table(*titles, box=SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _time(time: Any) -> str:
    return f"{time:.6g}" if isinstance(time, float) else str(time)


def _results(patient: Patient, printable: Callable[[str], str]) -> Table:
    over_time = patient.reading.clock is not None
    table = _table("result", "latest", "usual", *(("at", "trend") if over_time else ()))
    for column, values in zip(patient.reading.task.columns, patient.history.values.T, strict=True):
        rows = np.flatnonzero(~np.isnan(values))
        if len(rows):
            profile = patient.reading.profiles.get(column.name)
            usual = " to ".join(dict.fromkeys(map(number, profile.percentiles[1:4:2]))) if profile else ""
            trend = "" if column.categories else _sparkline(values[rows[-_MOST_TIMES:]])
            course = (_time(patient.times[rows[-1]]), trend) if over_time else ()
            table.add_row(printable(column.name), printable(written(column, values[rows[-1]])), usual, *course)
    return table


def _sparkline(values: NDArray[np.float32]) -> str:
    """From the lowest value to the highest; empty where they are all the same."""
    if not np.ptp(values):
        return ""
    return "".join(_STEPS[step] for step in np.rint((values - values.min()) / np.ptp(values) * 7).astype(int))


def _risks(patient: Patient, printable: Callable[[str], str]) -> Table:
    """A long history is shown at evenly spaced rows, its first and last among them."""
    table, count = _table("time", "risk", "(┊ alert threshold)", "tests done"), len(patient.risks)
    top, names = min(1, 1.1 * max(*patient.risks, patient.threshold)), np.array(list(patient.reading.task.tests))
    mark = min(int(_BAR * patient.threshold / top), _BAR - 1)
    rows = np.unique(np.linspace(0, count - 1, _MOST_TIMES).round().astype(int))
    for row, done in zip(rows, np.logical_or.reduceat(patient.history.done, np.r_[0, rows[:-1] + 1]), strict=True):
        risk = patient.risks[row]
        bar = ("█" * int(_BAR * risk / top)).ljust(_BAR)
        drawn = Text(f"{bar[:mark]}┊{bar[mark:]}", style="red" if risk >= patient.threshold else "cyan", no_wrap=True)
        table.add_row(_time(patient.times[row]), percent(risk), drawn, printable(_done(names, done)))
    table.columns[2].min_width = _BAR + 1
    if count > len(rows):
        table.caption = f"{len(rows)} of {count:,} rows, each with the tests done since the one before"
    return table


def _done(names: NDArray[np.str_], done: NDArray[np.bool_]) -> str:
    if done.sum() <= (~done).sum() + 1:
        return ", ".join(names[done])
    return "all" if done.all() else f"all but {', '.join(names[~done])}"


def _plan(patient: Patient) -> str:
    advice = patient.advice
    order = f"{listed(advice['tests'])}, for {number(advice['cost'], 4)} {patient.currency or ''}".strip()
    match advice["status"]:
        case "planned" | "overdue" as status:
            return f"Next visit: {_time(advice['next_visit'])} ({status}). Tests: {order}."
        case "test":
            return f"Next test: {order}."
        case "decided":
            return f"Decided: {advice['predicted']}."
        case "untested":
            return "No visit: the chosen strategy orders no tests."
        case _:
            return "No visit."
