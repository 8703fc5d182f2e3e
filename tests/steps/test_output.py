import csv
import io
import json
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ras_cli.spec.formats import Format
from ras_cli.tables.output import write


def written(format, *tables):
    file = io.BytesIO()
    write(tables, file, format)
    return file.getvalue()


def csv_cells(column):
    text = written(Format.CSV, pa.table({"cell": column, "row": range(len(column))})).decode()
    return [row["cell"] for row in csv.DictReader(io.StringIO(text, newline=""))]


TABLE = pa.table(
    {
        "patient": ["007", "a,b"],
        "next_visit": [date(2150, 1, 31), None],
        "tests": [["cbc", "mri"], []],
        "cost": [55.5, 0.0],
        "risk": pa.array([0.1, float("nan")], pa.float32()),
        "chosen": [True, False],
    }
)


def test_csv():
    assert written(Format.CSV, TABLE.slice(0, 1), TABLE.slice(0, 0), TABLE.slice(1)).decode().splitlines() == [
        "patient,next_visit,tests,cost,risk,chosen",
        "007,2150-01-31,cbc;mri,55.5,0.1,true",
        '"a,b",,,0,,false',
    ]


def test_json_lines():
    assert [json.loads(line) for line in written(Format.JSONL, TABLE).splitlines()] == [
        {
            "patient": "007",
            "next_visit": "2150-01-31",
            "tests": ["cbc", "mri"],
            "cost": 55.5,
            "risk": 0.1,
            "chosen": True,
        },
        {"patient": "a,b", "next_visit": None, "tests": [], "cost": 0, "risk": None, "chosen": False},
    ]


def test_parquet_keeps_the_types():
    table = TABLE.drop_columns("risk")
    assert pq.read_table(io.BytesIO(written(Format.PARQUET, table, table))).to_pylist() == 2 * table.to_pylist()


def test_no_rows_still_give_a_header():
    assert written(Format.CSV, TABLE.slice(0, 0)) == b"patient,next_visit,tests,cost,risk,chosen\n"
    assert written(Format.JSONL, TABLE.slice(0, 0)) == b""


@pytest.mark.parametrize("typed", ["007", "12E3", "NA", "-5", "+1.5", "a=b", 'say "no"', "two\nlines", "Zoë"])
def test_an_id_comes_back_as_typed(typed):
    assert csv_cells([typed]) == [typed]


@pytest.mark.parametrize("formula", ["=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", " =1", '=HYPERLINK("a","b")'])
def test_a_formula_stays_text_in_a_spreadsheet(formula):
    assert csv_cells([formula, "7"]) == [f"'{formula}", "7"]
    assert csv_cells([["cbc", formula]]) == [f"cbc;'{formula}"]


@given(st.lists(st.text(), min_size=1))
def test_any_text_survives_json(texts):
    lines = written(Format.JSONL, pa.table({"one": texts, "all": [texts] * len(texts)})).split(b"\n")[:-1]
    assert [json.loads(line) for line in lines] == [{"one": text, "all": texts} for text in texts]


@pytest.mark.parametrize("zone", [None, UTC])
def test_timestamps_read_back_the_same(zone):
    moment = datetime(2150, 3, 1, 14, 30, tzinfo=zone)
    column = pa.array([moment], pa.timestamp("s", zone and "UTC"))
    assert datetime.fromisoformat(csv_cells(column)[0]) == moment
    assert datetime.fromisoformat(json.loads(written(Format.JSONL, pa.table({"time": column})))["time"]) == moment
