"""costs.yaml: what can be ordered, at what price and under which clinical rules."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from ras_cli.spec import limits
from ras_cli.spec.base import Spec
from ras_cli.spec.written import Duration, Name, Names, Price, short_for


class Listing(Spec):
    """One test."""

    cost: Price
    measures: Names = ()
    """The columns that it gives results for. By default, the one with the test's name."""
    fee: Name | None = None
    """One of `fees`."""
    code: Name | None = None
    """Its LOINC code, for FHIR orders."""
    always: bool = False
    """Do it at every visit; first, in one-visit diagnosis."""
    min_gap: Duration | None = None
    """The shortest time between two of it."""
    max_gap: Duration | None = None
    """The longest time between two of it."""
    unless: Name | None = None
    """Never order it where this column is true."""


Listings = Annotated[
    dict[Name, Annotated[Listing, BeforeValidator(short_for("cost"), json_schema_input_type=Listing | Price)]],
    Field(min_length=1, max_length=limits.TESTS),
]


class Costs(Spec):
    """A price list. Its short form is `tests` alone, at the top of the file."""

    tests: Listings
    currency: Name | None = None
    visit: Price = 0.0
    """Charged once per visit that has a test."""
    fees: dict[Name, Price] = {}
    """Each charged once per visit, if any test done there names it."""
    free: Names = ()
    """Columns known at no cost whenever recorded."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, written: Any) -> Any:
        full = not isinstance(written, dict) or written.keys() & cls.model_fields.keys()
        return written if full else {"tests": written}

    @property
    def measures(self) -> dict[str, tuple[str, ...]]:
        """The columns of each test."""
        return {name: tuple(dict.fromkeys(test.measures)) or (name,) for name, test in self.tests.items()}

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns of all tests, each once."""
        return tuple(dict.fromkeys(column for columns in self.measures.values() for column in columns))
