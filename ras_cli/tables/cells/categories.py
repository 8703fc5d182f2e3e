"""Cells as categories, and as true or false."""

import re
from collections.abc import Iterable

import numpy as np

from ras_cli.spec import limits
from ras_cli.spec.visit import FALSE, NO_RESULT, NOT_MEASURED, TRUE
from ras_cli.tables.cells.numbers import DONE
from ras_cli.tables.files.part import folded

UNKNOWN = -1.0
"""A cell that is none of the categories."""
_SYNONYMS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def plain(cell: str) -> str:
    """Without the zeros that a whole number gains in a column of floats."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def key(cell: str) -> str:
    """What the spellings of one category share: `Yes`, `TRUE` and `1.0` are all `1`."""
    cell = folded(plain(cell)).removesuffix(".")
    return _SYNONYMS.get(cell, cell)


def is_absent(cell: str) -> bool:
    return cell.lower() in NOT_MEASURED


def is_no_result(cell: str) -> bool:
    return re.fullmatch(NO_RESULT, cell.lower()) is not None


def truth(cell: str) -> float:
    """1, 0, NaN or UNKNOWN."""
    return 1.0 if key(cell) in TRUE else 0.0 if key(cell) in FALSE else np.nan if is_absent(cell) else UNKNOWN


class Levels:
    """The categories of one column, numbered as they are met unless they are given."""

    def __init__(self, given: Iterable[str] | None = None, outcome: bool = False) -> None:
        self.names = list(given or ())
        self.growing = given is None
        self.outcome, self.most = outcome, limits.CLASSES if outcome else limits.CATEGORIES
        self._codes = {key(name): code for code, name in enumerate(self.names)}

    def code(self, cell: str) -> float:
        """A position in `names`; or NaN, DONE or UNKNOWN."""
        code = self._codes.get(key(cell))
        if code is not None:
            if self.growing:
                self.names[code] = min(self.names[code], plain(cell))  # the same spelling in any order of rows
            return code
        if is_absent(cell):
            return np.nan
        if is_no_result(cell) and not (self.outcome and cell.isalpha()):  # a treatment may have `failed`
            return DONE
        if not self.growing or len(self.names) == self.most or len(cell) > limits.NAME_LENGTH:
            return UNKNOWN
        self._codes[key(cell)] = len(self.names)
        self.names.append(plain(cell))
        return len(self.names) - 1


def is_numeral(name: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", name) is not None


def natural(name: str) -> tuple[float, str]:
    """Sorts numbers by value, and then words."""
    return (float(key(name)) if is_numeral(key(name)) else np.inf), key(name)
