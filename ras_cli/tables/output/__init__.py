"""Results as CSV, JSON lines or Parquet, written table by table."""

from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import pyarrow as pa

from ras_cli.spec.formats import Format
from ras_cli.tables.output.text import csv_header, csv_lines, json_lines, raw_lines


def write(tables: Iterable[pa.Table], file: BinaryIO, format: Format) -> None:
    """Write one or more tables with the same columns. For FHIR they have one column, of resources as JSON."""
    rest = iter(tables)
    first = next(rest)
    tables = chain([first], rest)
    match format:
        case Format.CSV:
            file.write(csv_header(first))
            file.writelines(map(csv_lines, tables))
        case Format.JSONL:
            file.writelines(map(json_lines, tables))
        case Format.FHIR:
            file.writelines(raw_lines(table[0].combine_chunks()) for table in tables)
        case Format.PARQUET:
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, first.schema, use_dictionary=False) as writer:
                for table in tables:
                    writer.write_table(table)
