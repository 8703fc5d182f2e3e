"""study.yaml: what the columns of a table mean, and what is to be predicted."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from ras_cli.spec import limits
from ras_cli.spec.base import Spec
from ras_cli.spec.clock import unit_named
from ras_cli.spec.written import Duration, Name, Names, Number, Positive, listed, short_for

DateOrder = Literal["day-first", "month-first", "excel"]
EVERY_COLUMN = "*"


def _per_column(value: Any) -> Any:
    return short_for(EVERY_COLUMN)(value) or {}


def _factors(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(map(str, listed(value)), 1)


class Ending(Spec):
    """Something that happens once, and ends follow-up."""

    model_config = ConfigDict(serialize_by_alias=True)

    is_: Names = Field((), alias="is")
    """The values that say it happened. By default 1, true or yes."""
    at: Name | None = None
    """The column with its time, else that of the row which shows it. Alone, it is blank unless it happened."""


class Exit(Ending):
    """Follow-up ends for another reason than the outcome, such as transplant or discharge."""

    column: Name | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.column and (self.is_ or not self.at):
            raise ValueError("it needs `column`, or `at` alone")
        return self


class Outcome(Ending):
    """A present state (`column`), an event (`event` or `at`), or a change ahead (`column` with `rises` or the like)."""

    column: Name | None = None
    cuts: Annotated[tuple[Number, ...], BeforeValidator(listed), Field(max_length=limits.CLASSES - 1)] = ()
    """A value below a cut is in the lower class."""
    classes: Names = ()
    event: Name | None = None
    """The column that says whether the event happened."""
    rises: Positive | None = None
    falls: Positive | None = None
    """By at least this much from the latest value."""
    reaches: Number | None = None
    """To this value or above."""
    falls_to: Number | None = None
    """To this value or below."""
    within: Duration | None = None
    """How far an event or a change is looked for."""
    alert: Name | None = None
    """The class whose probability is the risk. By default 1, true or yes; with cuts, the last."""
    threshold: Annotated[Number, Field(gt=0, lt=1)] | None = None
    """The risk from which to alert."""
    sensitivity: Annotated[Number, Field(gt=0, le=1)] | None = None
    """Set the threshold to reach this sensitivity on validation patients."""

    @property
    def kind(self) -> Literal["state", "event", "change"]:
        return "event" if self.event or self.at else "change" if self._changes else "state"

    @property
    def _changes(self) -> int:
        return sum(change is not None for change in (self.rises, self.falls, self.reaches, self.falls_to))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ahead = self.kind != "state"
        classes = 2 if ahead else len(self.cuts) + 1 if self.cuts else len(self.classes)
        faults = {
            "`event` and `at` do not go with `column` or a change": self.kind == "event"
            and (self.column or self._changes),
            "only one of `rises`, `falls`, `reaches` and `falls_to` can be given": self._changes > 1,
            "`is` needs `event`, the column that holds those values": self.is_ and not self.event,
            "an outcome that looks ahead needs `within`": ahead and not self.within,
            "`within` needs an event or a change to look for": self.within and not ahead,
            "`cuts` are for a present state": self.cuts and ahead,
            "the cuts must rise": list(self.cuts) != sorted(set(self.cuts)),
            f"it needs {classes} different classes": self.classes
            and not classes == len(self.classes) == len(set(self.classes)),
            "only one of `threshold` and `sensitivity` can be given": self.threshold and self.sensitivity,
        }
        if cause := next((cause for cause, found in faults.items() if found), None):
            raise ValueError(cause)
        return self


class Interval(Spec):
    """The wait between two visits."""

    min: Duration | None = None
    """By default the median gap between visits."""
    max: Duration | None = None
    """By default three times `min`."""
    on_alert: Duration | None = None
    """The longest wait for a patient at or over the alert threshold."""


class Long(Spec):
    """The columns of a table with one row per result."""

    name: Name
    """Says what was measured."""
    value: Name
    text: Name | None = None
    """Read where `value` is blank."""
    operator: Name | None = None
    """Says that a value is only a bound."""
    unit: Name | None = None
    available: Name | None = None
    """When the result became known."""
    same_visit: Duration | None = None
    """Results this soon after the first of them are billed as one visit."""


class Feeds(Spec):
    """The results of a long table that make up one column."""

    codes: Annotated[
        dict[Name, Positive], BeforeValidator(_factors, json_schema_input_type=dict[Name, Positive] | Names)
    ] = {}
    """A list, or each with the factor to multiply its values by. By default the column's own name."""
    units: dict[str, Positive | Literal["ignore"]] = {}
    """Each unit with the factor to multiply its values by, or `ignore` to leave them out."""


class OwnProtocol(Spec):
    """How the clinic tests today."""

    tests: Annotated[Names, Field(min_length=1)]
    every: Duration | None = None


class Study(Spec):
    """Everything here is optional where the layout is a known one, or the columns have conventional names."""

    id: Name | None = None
    time: Name | None = None
    """Dates, timestamps or numbers. Without it, the job is one-visit diagnosis."""
    time_unit: Annotated[str, AfterValidator(unit_named)] | None = None
    """Of a numeric time column, and of bare durations."""
    episode: Name | None = None
    """Follow each stay by itself."""
    outcome: Annotated[Outcome, BeforeValidator(short_for("column"), json_schema_input_type=Outcome | Name)] = Field(
        default_factory=lambda: Outcome.model_validate({})
    )
    exit: Exit | None = None
    followed_until: Name | None = None
    """The column with the time up to which an event would have been recorded."""
    birth: Name | None = None
    """The column with the date of birth, which gives a column `age` in whole years."""
    interval: Interval = Field(default_factory=Interval)
    split: Name | None = None
    """A column of train, validation and test. By default 64/16/20 by patient, stratified."""
    subgroups: Names = ()
    replay: Literal["recorded", "interpolated"] = "recorded"
    protocols: dict[Name, OwnProtocol] = {}
    """The clinic's own, which join every comparison."""
    long: Long | None = None
    columns: dict[
        Name, Annotated[Feeds, BeforeValidator(short_for("codes"), json_schema_input_type=Feeds | Names)]
    ] = {}
    """For a long table: the codes and units behind a column of the price list."""
    missing: Annotated[
        dict[Name, Names], BeforeValidator(_per_column, json_schema_input_type=dict[Name, Names] | Names)
    ] = {}
    """Further codes for "not measured": one list, or a list per column."""
    categories: Names = ()
    """Columns to read as categories although they hold numbers."""
    dates: Annotated[
        dict[Name, DateOrder], BeforeValidator(_per_column, json_schema_input_type=dict[Name, DateOrder] | DateOrder)
    ] = {}
    """How to read a date such as 03/09/2018 or 43346: for every column, or per column."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where a table's numbers leave it open."""

    @property
    def structure(self) -> list[str]:
        """The columns without which the main table cannot be read."""
        long = (self.long.name, self.long.value, self.long.unit, self.long.available) if self.long else ()
        return [name for name in (self.id, self.episode, self.time, *long) if name]
