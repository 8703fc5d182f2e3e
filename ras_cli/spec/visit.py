"""One row of a patient table, and the words that its cells may hold. Tables are checked against these by column."""

from typing import Annotated

from pydantic import ConfigDict, Field

from ras_cli.spec import limits
from ras_cli.spec.base import Spec

NOT_MEASURED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", ".", "?"})
NO_NUMBER = NOT_MEASURED | {"none", "nil", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "missing", "not done", "n.a."}
"""These too mean "not measured" among numbers, but could be a category."""
FAILED = "failed"
"""Done, with no result."""
NO_RESULT = (
    r"failed|_+|#.+[!?]|ha?emoly[sz](ed|is)|clotted|cancell?ed|error|pending|qns|tnp|see comments?|-?inf(inity)?"
)
"""What laboratories and spreadsheets write for a result that they do not have. It is never a category."""
TRUE = frozenset({"1", "true", "yes", "y", "t"})
FALSE = frozenset({"0", "false", "no", "n", "f"})
SPLITS = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "tuning": 1, "test": 2, "held_out": 2}

Id = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH)]


class Visit(Spec):
    """A row of a wide table. The study names these three columns; every other one holds a result, or is ignored."""

    model_config = ConfigDict(extra="allow")

    __pydantic_extra__: dict[str, float | str | None]
    patient: Id
    """Text, kept as typed."""
    episode: Id | None = None
    time: float | str | None = None
    """A date, a timestamp or a number. Absent in one-visit diagnosis."""
