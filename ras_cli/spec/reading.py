"""What `ingest` understood: how to read further tables of the same shape, and what it found in this one."""

from typing import Literal

from ras_cli.spec.base import Spec
from ras_cli.spec.clock import Clock
from ras_cli.spec.study import Study
from ras_cli.spec.task import Task


class Profile(Spec):
    """A numeric column among the training patients, to three digits."""

    percentiles: tuple[float, float, float, float, float]
    """The 1st, 25th, 50th, 75th and 99th."""
    extremes: tuple[float, float]
    """The 0.1th and the 99.9th, to two digits: how far illness was seen to go."""


class Reading(Spec):
    """All that scoring needs in order to guess nothing. It holds no price and no patient's row."""

    study: Study
    """With every role, date order, unit and missing code filled in."""
    task: Task
    clock: Clock | None
    """None for one-visit diagnosis."""
    unless: dict[str, str] = {}
    """By test, the column that bars it."""
    coded: tuple[str, ...] = ()
    """The columns that are codes of a long table."""
    partial: tuple[str, ...] = ()
    """The columns that only some of the files had."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark that was found, for a later table whose numbers leave it open."""
    profiles: dict[str, Profile] = {}


class SplitSummary(Spec):
    patients: int
    labels: dict[str, int]
    """Rows of each class."""
    unlabelled: int


class Summary(Spec):
    """What was found in a cohort. Sentences have no full stop."""

    roles: dict[str, str]
    """Such as id, time, outcome and interval, each in words."""
    guesses: tuple[str, ...]
    """What was taken for granted because no setting said."""
    patients: int
    histories: int
    """More than the patients where stays are followed one by one."""
    rows: int
    visits: int
    """Rows with a test done."""
    splits: dict[str, SplitSummary]
    """By `train`, `validation` and `test`."""
    tests: dict[str, int]
    """How often each was done."""
    ignored: tuple[str, ...]
    """Columns that are named nowhere."""
    notes: tuple[str, ...]
    """What was merged, left out or read in a special way, with counts."""
    warnings: tuple[str, ...]
    """What deserves a second look, such as a likely leak."""
