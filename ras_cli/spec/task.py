"""A study and its costs once resolved against the data: all that the core knows of them.

Every duration is a number in the unit of the cohort's times. A predictor depends on the `Task` alone, and a policy
on the `Terms` as well, so new prices or rules keep the predictor.
"""

from typing import Literal

from ras_cli.spec.base import Spec


class Column(Spec):
    """One input of the predictor."""

    name: str
    free: bool
    """Known at no cost whenever recorded. Otherwise some test measures it."""
    categories: tuple[str, ...] | None = None
    """The levels of a categorical column, whose values are positions in this list."""


class Target(Spec):
    """The outcome's classes and how an alert is raised."""

    classes: tuple[str, ...]
    alert: int
    """Position of the class whose probability is the risk."""
    threshold: float | None = None
    sensitivity: float | None = None


class Timing(Spec):
    """The clock of follow-up over time."""

    shortest: float
    longest: float
    """Bounds on the wait between two visits."""
    tick: float | None = None
    """Waits are whole multiples of this, such as one day for dates. None: any length."""
    year: float | None = None
    """The length of a year. None: the times have no stated unit."""
    replay: Literal["recorded", "interpolated"] = "recorded"


class Task(Spec):
    """What is measured, and what is predicted from it."""

    columns: tuple[Column, ...]
    tests: dict[str, tuple[str, ...]]
    """The columns that each test measures."""
    target: Target
    timing: Timing | None = None
    """None for one-visit diagnosis."""


class Offer(Spec):
    """One test's price and clinical rules. Its `unless` rule is per patient, and so lives in the cohort."""

    cost: float
    fee: str | None = None
    code: str | None = None
    always: bool = False
    min_gap: float | None = None
    max_gap: float | None = None


class Protocol(Spec):
    """The same tests for everyone."""

    tests: tuple[str, ...]
    every: float | None = None
    """The wait between visits. None for one-visit diagnosis."""


class Terms(Spec):
    """What tests cost, and the rules that every order obeys."""

    tests: dict[str, Offer]
    currency: str | None = None
    visit: float = 0.0
    fees: dict[str, float] = {}
    on_alert: float | None = None
    """The longest wait for a patient at or over the alert threshold."""
    protocols: dict[str, Protocol] = {}
    """The clinic's own, by name."""
