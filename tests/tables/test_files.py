"""The same table in every format and as every program saves it, and rows that are broken."""

import gzip
import io
import sys

import pandas as pd
import pytest

from ras_cli.spec import limits
from ras_cli.spec.errors import UsageError
from ras_cli.tables.files import opening
from ras_cli.tables.source import Source


def csv(table, **options):
    return table.to_csv(index=False, **options)


def typed(table):
    return pd.read_csv(io.StringIO(csv(table)), parse_dates=["date"])


def saved(write, table, **options):
    content = io.BytesIO()
    write(table, content, index=False, **options)
    return content.getvalue()


def european(table):
    dates = pd.to_datetime(table["date"]).dt.strftime("%d.%m.%Y")
    return csv(
        table.assign(date=dates, alb=table["alb"].str.replace(".", ","), crp=table["crp"].str.replace(".", ",")),
        sep=";",
    )


SAVED = {
    "byte-order mark": lambda t: "\ufeff" + csv(t),
    "CRLF": lambda t: csv(t, lineterminator="\r\n"),
    "CR": lambda t: csv(t, lineterminator="\r"),
    "no last line break": lambda t: csv(t).rstrip(),
    "title": lambda t: "Liver clinic\nExported by A, B\n\n" + csv(t),
    "title in a full row": lambda t: "Liver clinic,,,,,\n,,,,,\n" + csv(t),
    "Excel's separator line": lambda t: "sep=;\n" + csv(t, sep=";"),
    "empty rows": lambda t: csv(t).replace("\np3,", "\n\n,,,,,\n  \np3,") + "\n\n",
    "trailing comma": lambda t: csv(t, lineterminator=",\n"),
    "trailing comma below the header": lambda t: csv(t, lineterminator=",\n").replace(",\n", "\n", 1),
    "trailing comma in the header": lambda t: csv(t).replace("\n", ",\n", 1),
    "trailing comma on some rows": lambda t: csv(t).replace("1\n", "1,\n"),
    "padding": lambda t: csv(t).replace(",", " , "),
    "headers in another case": lambda t: csv(t.rename(columns=str.upper)),
    "tabs": lambda t: csv(t, sep="\t"),
    "pipes": lambda t: csv(t, sep="|"),
    "European": european,
    "R": lambda t: typed(t).set_index(t.index + 1).to_csv(quoting=2, na_rep="NA"),
    "notes over several lines": lambda t: csv(t.assign(note='seen, "well"\nback soon')),
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "Parquet": lambda t: saved(pd.DataFrame.to_parquet, typed(t).astype({"sex": "category"})),
    "Excel": lambda t: saved(pd.DataFrame.to_excel, typed(t), startrow=2, startcol=1),
    "JSON Lines": lambda t: typed(t).to_json(orient="records", lines=True, date_format="iso"),
    "any order": lambda t: csv(t.sample(frac=1, random_state=0)[t.columns[::-1]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_saved_another_way_is_the_same_cohort(way, desk, table, clean, monkeypatch):
    path = desk.file(SAVED[way](table), "export")
    desk.same(desk.ingest(path).cohort, clean.cohort)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    monkeypatch.setattr(opening, "_IN_MEMORY", 1000)
    desk.same(desk.score(Source(["-"]), clean.reading).cohort, desk.score(table, clean.reading).cohort)


@pytest.mark.parametrize("frame", [typed, lambda t: t, lambda t: typed(t).set_index("patient").astype(object)])
def test_frames(frame, desk, table, clean):
    desk.same(desk.ingest(Source([frame(table)])).cohort, clean.cohort)


def test_a_folder_of_files_in_several_formats(desk, table, clean):
    desk.file(european(table[:70]), "export/a.csv")
    desk.file(saved(pd.DataFrame.to_parquet, typed(table[70:])), "export/more/b.parquet")
    desk.file("Not a table", "export/README.txt")
    desk.same(desk.ingest(desk.folder / "export").cohort, clean.cohort)


def test_partitioned_parquet_keeps_the_column_in_its_folder_names(desk, table, clean):
    typed(table).to_parquet(desk.folder / "lake", partition_cols=["sex"])
    desk.same(desk.ingest(desk.folder / "lake").cohort, clean.cohort)


def test_files_with_different_tests_are_merged_by_visit(desk, table, clean):
    files = [desk.file(table.drop(columns=name), f"{name}.csv") for name in ("alb", "crp")]
    ingested = desk.ingest(Source(files))
    desk.same(ingested.cohort, clean.cohort)
    assert "only some of the files have alb, crp" in ingested.summary.warnings
    assert "alb.csv, line 1, column alb" in desk.score_refusal(Source(files), clean.reading)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_that_is_not_utf8_names_the_flag_that_reads_it(encoding, desk, table, clean):
    content = csv(table.assign(unit="µg/L")).encode(encoding)
    assert "--encoding" in desk.refusal(content)
    desk.same(desk.ingest(content, encoding=encoding).cohort, clean.cohort)


@pytest.mark.filterwarnings("error")
def test_a_footer_that_is_not_utf8(desk, table):
    assert "--encoding" in desk.refusal((csv(table) + "Généré par le laboratoire").encode("cp1252"))


def test_an_unknown_encoding_is_a_wrong_command_line(desk, table):
    with pytest.raises(UsageError, match="latin-0"):
        desk.ingest(table, encoding="latin-0")


BROKEN = {
    "p7,2020-04-08,M,3.1": "6 fields and this row has 4",
    "p7,2020-04-08,M,3,1,20,0": "6 fields and this row has 7",
    'p7,2020-04-08,M,"3.1,20,0': "a quote opens here",
    'p7,2020-04-08,M,3.1,20,"0': "a quote opens here",
    'p7,2020-04-08,M,"3.1,20,0\np8,2020-04-08,M,3.1",20,0': "a quote opens here",
    'p7,2020-04-08,M,3"1,20,0': "stray quote",
    "patient,date,sex,alb,crp,outcome": "the header appears again",
    "1.23E+11,2020-04-08,M,3.1,20,0": "a spreadsheet has rounded the id",
    "Total,,,3.1,20,0": "a row of totals",
    ",2020-04-08,M,3.1,20,0": "no id",
    "p7,,M,3.1,20,0": "no time",
    "p7,2020-02-30,M,3.1,20,0": "not a valid date",
}


@pytest.mark.parametrize("row", BROKEN)
def test_a_broken_row_is_refused_with_its_line_and_without_its_values(row, desk, table):
    lines = ["Title", *csv(table).splitlines()]
    message = desk.refusal("\n".join([*lines[:60], "", row, *lines[60:]]))
    assert "table.csv, line 62" in message
    assert BROKEN[row] in message
    assert "p7" not in message
    assert "3.1" not in message


def test_lines_are_counted_through_cells_that_span_several(desk, table):
    table["note"] = "one\ntwo"
    table.loc[10, "date"] = "soon"
    assert "line 22, column date" in desk.refusal(table)


def test_lines_are_counted_across_blocks(desk, table, monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 300)
    table.loc[5, "sex"], table.loc[150, "date"] = "F\n", "soon"
    rows = csv(table).replace("\np9,", "\n\np9,", 1).replace("\np20,", ",\np20,").replace("\np30,", ",,\np30,")
    assert "line 154, column date" in desk.refusal(rows)
    assert desk.ingest(rows.replace("soon", "2020-07-10")).summary.rows == 160


def test_several_problems_come_at_once(desk, table):
    table.loc[3, "date"], table.loc[[5, 9], "patient"] = "soon", ""
    first, second = desk.refusal(table).splitlines()
    assert "line 5, column date" in first
    assert "line 7, column patient: the row has no id (also on 1 more)" in second


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"patient,date,sex,alb,crp,outcome", "no row"),
        (b"patient,date,alb,alb\n1,2,3,4\n", "column alb: two columns have the same name"),
        (b"PAR1 cut short", "damaged"),
        (gzip.compress(b"patient,date,sex,alb,crp,outcome\n" * 99)[:-20], "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b'{"patient": 1}\n{"patient": \n', "line 2: the line is not one JSON object"),
        (",".join(f"c{i}" for i in range(limits.TABLE_COLUMNS + 1)).encode(), "more than 5,000 columns"),
        (b"patient,date,sex,alb,crp,outcome\n1,2020-01-01,F,1,1," + b"1" * 3 * limits.ROW_BYTES, "over 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read(content, cause, desk):
    assert cause in desk.refusal(content)


def test_a_file_that_is_not_there(desk):
    assert "no such file" in desk.refusal(desk.folder / "absent.csv")


def test_too_many_rows_for_one_patient(desk, table, monkeypatch):
    monkeypatch.setattr(limits, "ROWS_PER_PATIENT", 3)
    assert "more than 3 rows" in desk.refusal(table)
