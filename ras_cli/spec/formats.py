"""The formats of output, apart from the rest so that the command line can name them without importing anything."""

from enum import StrEnum


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    FHIR = "fhir"
