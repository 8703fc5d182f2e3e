"""One row of what `schedule` and `predict` write, as it stands in JSON lines."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from ras_cli.spec.base import Spec

Probability = Annotated[float, Field(ge=0, le=1)]
Time = Annotated[str | float, Field(description="An ISO date or timestamp, or a number: the kind that came in.")]


class Row(Spec):
    patient: str
    """The id as typed."""
    episode: str | None = None
    """Only where stays are followed one by one."""
    risk: Probability
    """The probability of the alert class."""
    predicted: str
    """The alert class from the threshold up, else the likeliest other class."""


class Advised(Row):
    tests: list[str]
    cost: float = Field(ge=0)
    """Of the tests, with the visit and fees."""
    reason: str | None = None
    """Only with --explain."""


class ScheduleRow(Advised):
    """When a patient should come back, and for which tests."""

    status: Literal["planned", "overdue", "ended", "untested"]
    last_visit: Time
    next_visit: Time | None


class DiagnosisRow(Advised):
    """A patient's next test in one-visit diagnosis, or the decision."""

    status: Literal["test", "decided"]


class PredictionRow(Row):
    """The risk given a patient's rows up to and including this one, then `p_<class>` for each class."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Probability]

    time: Time | None
    """Null in one-visit diagnosis."""
