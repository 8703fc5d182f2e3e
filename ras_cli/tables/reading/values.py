"""One field's cells as floats: numbers, positions of categories, or 1 and 0."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.spec import limits
from ras_cli.spec.errors import Problem
from ras_cli.spec.visit import SPLITS
from ras_cli.tables.cells.categories import UNKNOWN, is_absent, is_no_result, key, truth
from ras_cli.tables.cells.numbers import Mark, Said, read_numbers
from ras_cli.tables.cells.text import blanked, each_distinct, text
from ras_cli.tables.reading.faults import Faults
from ras_cli.tables.reading.plan import Field, Kind, Plan

_FEW_WORDS = 4
_SHARE_OF_WORDS = 0.25


@dataclass(frozen=True)
class Cells:
    """Some cells of one column of a batch."""

    array: pa.Array
    rows: NDArray[np.int64]
    """Where they stand in the batch."""
    mark: Mark
    faults: Faults


@dataclass
class ValueReader:
    plan: Plan
    counts: Counter[str]
    guesses: dict[str, str]
    filled: Counter[str] = field(default_factory=Counter)
    """By column, the cells that hold anything."""
    _words: Counter[str] = field(default_factory=Counter)
    _first_word: dict[str, Problem] = field(default_factory=dict)

    def read(self, about: Field, cells: Cells) -> NDArray[np.float32]:
        if about.missing and (about.kind not in ("number", None) or not np.isfinite(_numeric_codes(about)).all()):
            cells = _without(cells, about)
        if about.kind is None:
            about.kind = _kind(cells, about)
            if about.kind == "category":
                return self.read(about, cells)
        readers = {"category": self._categories, "flag": _flags, "split": _splits}
        values = readers.get(about.kind or "number", self._numbers)(about, cells)
        self.filled[about.column] += len(values) - int(np.count_nonzero(np.isnan(values)))
        return values

    def count_bounds(self, name: str, count: int) -> None:
        self.counts[f"results of {name} given as a bound, and read as that value"] += count

    def about_words(self, name: str, cause: str) -> Problem:
        """A problem that points at the first word in a column."""
        return replace(self._first_word[name], cause=cause)

    def _note_word(self, name: str, rows: NDArray[np.int64], faults: Faults) -> None:
        remedy = "Give numbers, or list the column under `categories:` or its words under `missing:` in the study"
        if len(rows) and name not in self._first_word:
            self._first_word[name] = faults.problem(int(rows[0]), name, "", remedy)

    def wordy_columns(self) -> list[Problem]:
        """A few words among numbers are tests without a result. A column full of them is something else."""
        return [
            self.about_words(name, f"{count:,} of its {self.filled[name]:,} results are not numbers")
            for name, count in self._words.items()
            if count > _SHARE_OF_WORDS * self.filled[name]
            and (count > _FEW_WORDS or (self.plan.learning and count == self.filled[name]))
        ]

    def _numbers(self, about: Field, cells: Cells) -> NDArray[np.float32]:
        numbers, name = read_numbers(cells.array, cells.mark), about.column
        if (said := numbers.said) is not None:
            other = f"the number is not written with a decimal {cells.mark}, as the others are"
            cells.faults.add(cells.rows[said == Said.OTHER_MARK], name, other, "Write all numbers one way")
            cells.faults.add(cells.rows[said == Said.QUOTE], name, "the cell has a stray quote", "Remove it")
            self.count_bounds(name, int((said == Said.BOUND).sum()))
            if len(words := cells.rows[said == Said.WORDS]):
                self._words[name] += len(words)
                self.counts[f"results of {name} that are not numbers, and count as done with no result"] += len(words)
                self._note_word(name, words, cells.faults)
        return self._without_codes(about, numbers.values) if about.missing else numbers.values

    def _without_codes(self, about: Field, values: NDArray[np.float32]) -> NDArray[np.float32]:
        codes = _numeric_codes(about)
        if about.maybe_signed and (codes < 0).any() and len(np.setdiff1d(values[values < 0], codes)) > 1:
            about.missing = tuple(code for code, value in zip(about.missing, codes, strict=True) if not value < 0)
            self.guesses[about.column] = (
                f"{about.column} has negative values, so negative missing codes do not apply to it"
            )
            return self._without_codes(about, values)
        coded = np.isin(values, codes[np.isfinite(codes)])
        self.counts[f"missing codes in {about.column}"] += int(coded.sum())
        return np.where(coded, np.nan, values)

    def _categories(self, about: Field, cells: Cells) -> NDArray[np.float32]:
        values = each_distinct(cells.array, about.levels.code, np.float32)
        unknown, name, most, is_outcome = values == UNKNOWN, about.column, about.levels.most, about.levels.outcome
        if about.levels.growing:
            self._note_word(name, cells.rows[np.isfinite(values)], cells.faults)
            cause = f"there are more than {most} different values, or one is over {limits.NAME_LENGTH} characters long"
            remedy = "Give `cuts` that divide it into classes" if is_outcome else "Group its values, or leave it out"
            cells.faults.add(cells.rows[unknown], name, cause, remedy)
        elif is_outcome:
            cause = f"the outcome is not one of its classes ({', '.join(about.levels.names)})"
            cells.faults.add(cells.rows[unknown], name, cause, "Correct it, or leave it blank")
        else:
            self.counts[f"values of {name} that training never saw, taken as missing"] += int(unknown.sum())
        return np.where(unknown, np.nan, values)


def _numeric_codes(about: Field) -> NDArray[np.float32]:
    """Of each missing code; not finite for a word."""
    return read_numbers(pa.array(about.missing, pa.string()), "point").values


def _without(cells: Cells, about: Field) -> Cells:
    """With its missing codes blank. Among numbers, only those that are words: the rest are compared by value."""
    by_value = np.isfinite(_numeric_codes(about)) & (about.kind in ("number", None))
    keys = {key(code) for code, skipped in zip(about.missing, by_value, strict=True) if not skipped}
    coded = each_distinct(cells.array, lambda cell: key(cell) in keys, bool)
    return replace(cells, array=blanked(cells.array, coded))


def _kind(cells: Cells, about: Field) -> Kind | None:
    """Categories if there are words and no number, and still open if there is neither."""
    numbers = read_numbers(cells.array, cells.mark)
    if (np.isfinite(numbers.values) & ~np.isin(numbers.values, _numeric_codes(about))).any():
        return "number"
    written = text(cells.array.filter(np.isinf(numbers.values)).unique()).to_pylist()
    return "category" if not all(map(is_no_result, written)) else None


def _flags(about: Field, cells: Cells) -> NDArray[np.float32]:
    truths = set(map(key, about.truths))

    def listed(cell: str) -> float:
        return 1.0 if key(cell) in truths else np.nan if is_absent(cell) else 0.0

    values = each_distinct(cells.array, listed if truths else truth, np.float32)
    remedy = "Write true or false, yes or no, or 1 or 0; an event or exit can list its values under `is`"
    cells.faults.add(cells.rows[values == UNKNOWN], about.column, "the value is neither true nor false", remedy)
    return values


def _splits(about: Field, cells: Cells) -> NDArray[np.float32]:
    values = each_distinct(
        cells.array, lambda cell: SPLITS.get(cell.lower(), np.nan if is_absent(cell) else UNKNOWN), np.float32
    )
    cause = "the split is not train, validation or test"
    cells.faults.add(
        cells.rows[values == UNKNOWN], about.column, cause, "Correct it, or remove `split:` from the study"
    )
    return values
