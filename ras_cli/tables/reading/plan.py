"""What is to be read from an extract, and as what. At ingest the plan fills in as cells are met; later it is fixed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ras_cli.spec.clock import Clock
from ras_cli.spec.layouts import PLAIN, Layout
from ras_cli.spec.reading import Reading
from ras_cli.spec.study import EVERY_COLUMN, DateOrder, Study
from ras_cli.tables.cells.categories import Levels
from ras_cli.tables.cells.numbers import Mark

Kind = Literal["number", "category", "flag", "split", "time"]
AGE = "age"


def series(name: str) -> str:
    """The key of a column with a value at any row. Keys without a sign are roles, so no user's name can clash."""
    return f"={name}"


def subgroup(name: str) -> str:
    return f"/{name}"


@dataclass
class Field:
    column: str
    kind: Kind | None
    """None until a cell shows whether it holds numbers or categories."""
    levels: Levels = field(default_factory=Levels)
    missing: tuple[str, ...] = ()
    maybe_signed: bool = False
    """Its missing codes were given for every column, so negative ones may be real values here."""
    truths: tuple[str, ...] = ()
    """Of a flag: the values that are true, all others being false."""
    order: DateOrder | None = None


@dataclass
class Plan:
    study: Study
    fields: dict[str, Field]
    learning: bool
    clock: Clock | None = None
    decimal: Mark | None = None
    coded: tuple[str, ...] = ()

    @property
    def computed(self) -> set[str]:
        """The keys of the series that are no column of any table."""
        return {series(name) for name in (*self.coded, *([AGE] if self.study.birth else []))}

    def field_of(self, name: str) -> Field:
        return self.fields[series(name)]


def learning_plan(study: Study, columns: Iterable[str], unless: Iterable[str], layout: Layout) -> Plan:
    declared = set(study.categories)
    fields = {series(name): Field(name, "category" if name in declared else None) for name in columns}
    fields |= {series(name): Field(name, "flag") for name in unless}
    fields |= _outcome_fields(study, study.outcome.classes or None) | _role_fields(study)
    if study.split:
        fields["split"] = Field(study.split, "split")
    return Plan(study, _with_settings(fields, study, layout), learning=True)


def stored_plan(reading: Reading, labelled: bool) -> Plan:
    study, columns = reading.study, reading.task.columns
    fields = {
        series(c.name): Field(c.name, "category" if c.categories else "number", Levels(c.categories or ()))
        for c in columns
    }
    fields |= {series(name): Field(name, "flag") for name in reading.unless.values()}
    fields |= _role_fields(study)
    if labelled:
        fields |= _outcome_fields(study, reading.task.target.classes)
    else:
        fields.pop("until", None)
    return Plan(study, _with_settings(fields, study, PLAIN), False, reading.clock, reading.decimal, reading.coded)


def _outcome_fields(study: Study, classes: Iterable[str] | None) -> dict[str, Field]:
    """What only labelled cohorts need."""
    outcome = study.outcome
    fields = {subgroup(name): Field(name, "category") for name in study.subgroups}
    if outcome.column:
        state = Field(outcome.column, "category", Levels(classes, outcome=True))
        fields[series(outcome.column)] = Field(outcome.column, "number") if outcome.cuts or outcome.within else state
    return fields


def _role_fields(study: Study) -> dict[str, Field]:
    outcome, exit = study.outcome, study.exit
    times = {
        "time": study.time,
        "available": study.long and study.long.available,
        "event_at": outcome.at,
        "exit_at": exit and exit.at,
        "until": study.followed_until,
        "birth": study.birth,
    }
    fields = {key: Field(name, "time") for key, name in times.items() if isinstance(name, str)}
    if outcome.event:
        fields["event"] = Field(outcome.event, "flag", truths=outcome.is_)
    if exit and exit.column:
        fields["exit"] = Field(exit.column, "flag", truths=exit.is_)
    return fields


def _with_settings(fields: dict[str, Field], study: Study, layout: Layout) -> dict[str, Field]:
    for key, about in fields.items():
        about.order = study.dates.get(about.column, study.dates.get(EVERY_COLUMN))
        about.missing = study.missing.get(about.column, ())
        signed = layout.signed and re.match(layout.signed, about.column, re.IGNORECASE)
        if about.column not in study.missing and key in (series(about.column), subgroup(about.column)):
            everywhere = study.missing.get(EVERY_COLUMN, ())
            about.missing = tuple(code for code in everywhere if not (signed and code.startswith("-")))
            about.maybe_signed = bool(about.missing)
    return fields
