"""Where a cohort comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from pandas import DataFrame

Input: TypeAlias = "str | Path | DataFrame"
"""A file, a folder, `-` for standard input, or a frame."""


@dataclass(frozen=True)
class Source:
    files: Sequence[Input]
    patients: "Input | None" = None
    """A table of one row per patient, to join."""
    encoding: str = "utf-8"
