"""The stored front: every strategy that can be chosen or compared, with its figures on validation patients."""

from typing import Literal

from ras_cli.spec.base import Spec
from ras_cli.spec.task import Protocol

Kind = Literal["policy", "fixed", "recorded", "full", "none"]


class Budget(Spec):
    """A limit on spending."""

    amount: float
    per: float | None = None
    """The length of follow-up that the amount is for, in the cohort's unit of time. None: it is per patient."""


class Point(Spec):
    """One strategy."""

    name: str
    kind: Kind
    level: float | None = None
    """Of a learned policy: where it stands between thrift (0) and quality (1)."""
    protocol: Protocol | None = None
    """Of a fixed protocol, `full` included."""
    eligible: bool = True
    """Whether it may be chosen. Recorded care and the clinic's own protocols are only compared."""
    threshold: float
    """The alert threshold."""
    cost: float
    """Mean spend per patient."""
    quality: float
    """Higher is better: minus the tail-weighted gap over time; F1, or precision at a set sensitivity, for one visit.
    That of a learned policy is smoothed along the front."""


class Front(Spec):
    """Points in order of cost within each kind."""

    points: tuple[Point, ...]
    follow_up: float
    """Mean follow-up of the validation patients, which turns a budget per unit of time into one per patient."""
    alpha: float
    """The share of patients in the tail that training weighted."""
