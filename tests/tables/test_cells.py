"""Ids, numbers, categories and times, as they are really typed."""

import io
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ras_cli.spec.errors import UsageError
from ras_cli.tables.cells.dates import INVALID, read_moments
from ras_cli.tables.cells.numbers import DONE, read_numbers
from ras_cli.tables.times import parse_moment, to_arrow

HEADER = "patient,date,sex,alb,crp\n"
ALB, CRP = 1, 2


def test_ids_are_kept_as_typed(desk, clean):
    ids = ["007", "7", "12E3", "NA", "=1+1", "<script>", "99999999999999999999", "99999999999999999998"]
    rows = "".join(f"{id},2020-01-01,F,3,\n" for id in ids)
    assert desk.score(HEADER + rows, clean.reading).cohort.patients.tolist() == ids


@pytest.mark.parametrize("name", ["NA", "50912", "on", "null", "1e3", "=1+1"])
def test_a_tests_name_is_text_everywhere(name, desk, table, clean):
    ingested = desk.ingest(table.rename(columns={"alb": name}), f"free: [sex]\ntests:\n  {name}: 10\n  crp: 20\n")
    assert list(ingested.task.tests) == [name, "crp"]
    desk.same(ingested.cohort, clean.cohort)


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("<0.01", "point", 0.01),
        ("> 1700", "point", 1700),
        ("<=6", "point", 6),
        ("≥2,5", "comma", 2.5),
        ("1,200", "point", 1200),
        ("1.200,5", "comma", 1200.5),
        ("1 200", "comma", 1200),
        ("-1,5", "comma", -1.5),
        ("\N{MINUS SIGN}4", "point", -4),
        ("\N{FULLWIDTH DIGIT FOUR}2", "point", 42),
        ("1.5E-3", "point", 0.0015),
        ("TRUE", "point", 1),
        (" NA", "point", np.nan),
        (".", "point", np.nan),
        ("failed", "point", DONE),
        ("-inf", "point", DONE),
        ("1e99", "point", DONE),
        ("0x1F", "point", DONE),
        ("1.2.3", "point", DONE),
        ("120/80", "point", DONE),
    ],
)
def test_numbers(cell, mark, value):
    np.testing.assert_equal(read_numbers(pa.array(["2", cell, None]), mark).values, np.float32([2, value, np.nan]))


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1), st.sampled_from(["{}", "{:,}", "{:.9e}"]))
def test_a_decimal_comma_reads_as_the_point_does(values, form):
    written = [form.format(value) for value in values]
    swapped = [cell.translate(str.maketrans(".,", ",.")) for cell in written]
    assert read_numbers(pa.array(written), "point").values.tolist() == values
    assert read_numbers(pa.array(swapped), "comma").values.tolist() == values


def test_bounds_and_a_few_words_are_done_and_counted(desk, table):
    table.loc[:3, "crp"] = ["<0.5", "hemolyzed", "___", "failed"]
    ingested = desk.ingest(table)
    np.testing.assert_equal(ingested.cohort.values[:4, CRP], [0.5, np.nan, np.nan, np.nan])
    assert ingested.cohort.done[:4, 1].all()
    assert "results of crp given as a bound, and read as that value: 1" in ingested.summary.notes
    assert "results of crp that are not numbers, and count as done with no result: 2" in ingested.summary.notes


@pytest.mark.parametrize("words", [["hemolyzed", "___"], ["see note"], ["5 mg", "7"]])
def test_a_column_full_of_words_is_refused(words, desk, table):
    table["crp"] = np.resize(words, len(table))
    assert "line 2, column crp" in desk.refusal(table)


def test_results_may_be_categories(desk, table):
    table["crp"] = np.resize(["POS", "neg.", "NEG", "failed", "NA"], len(table))
    ingested = desk.ingest(table)
    assert ingested.task.columns[CRP].categories == ("NEG", "POS")
    np.testing.assert_equal(ingested.cohort.values[:5, CRP], [1, 0, 0, np.nan, np.nan])
    assert ingested.cohort.done[:5, 1].tolist() == [True, True, True, True, False]


def test_numbers_may_be_declared_categories(desk, table):
    table["crp"] = np.resize(["10", "2", "2.0", "3a"], len(table))
    assert desk.ingest(table, study={"categories": "crp"}).task.columns[CRP].categories == ("2", "10", "3a")


def test_free_text_is_no_category(desk, table):
    assert "more than 100 different values" in desk.refusal(table.assign(sex=[f"note {i}" for i in table.index]))


def test_thousands_in_a_comma_file_and_doubt_in_a_semicolon_file(desk, table):
    table = table.assign(alb="3", crp="1,200")
    assert desk.ingest(table).cohort.values[0, CRP] == 1200
    semicolons = table.to_csv(index=False, sep=";")
    assert "line 2, column crp" in (message := desk.refusal(semicolons))
    assert "`decimal: comma`" in message
    assert desk.ingest(semicolons, study={"decimal": "comma"}).cohort.values[0, CRP] == np.float32(1.2)


def test_the_decimal_mark_of_ingest_settles_a_later_doubt(desk, table):
    reading = desk.ingest(table.to_csv(index=False, sep=";").replace(".", ",")).reading
    assert desk.score("patient;date;sex;alb;crp\n1;2020-01-01;F;3,125;\n", reading).cohort.values[0, ALB] == 3.125


def test_two_decimal_marks_in_one_file_are_refused(desk, table):
    table.loc[7, "alb"] = "3,5"
    assert "line 9, column alb" in desk.refusal(table)


def test_missing_codes_apply_to_the_columns_that_use_them(desk, table):
    table.loc[0, ["alb", "crp"]] = "-4"
    table.loc[1:2, "crp"] = ["-2.5", "-7"]
    for missing in ([-4], {"alb": [-4]}):
        ingested = desk.ingest(table, study={"missing": missing})
        np.testing.assert_equal(ingested.cohort.values[0, 1:], [np.nan, -4])
        scored = desk.score(HEADER + "1,2020-01-01,F,-4.0,-4\n", ingested.reading).cohort
        np.testing.assert_equal(scored.values[0, 1:], [np.nan, -4])


def test_missing_codes_may_be_words(desk, table):
    table.loc[:30, ["sex", "alb"]] = "refused"
    cohort = desk.ingest(table, study={"missing": "Refused"}).cohort
    assert np.isnan(cohort.values[0, :2]).all()
    assert not cohort.done[0, 0]


def test_repeated_results_give_the_median_of_the_distinct_ones_in_any_order(desk, clean):
    rows = [
        f"1,2020-01-01,{sex},{alb},5\n" for sex, alb in zip("FFFMF", ["3", "3", "4", "3.25", "failed"], strict=True)
    ]
    for order in (rows, rows[::-1]):
        scored = desk.score(HEADER + "".join(order), clean.reading)
        np.testing.assert_equal(scored.cohort.values, [[np.nan, 3.25, 5]])
        assert "rows that repeat a patient and time, merged: 4" in scored.notes
        assert "taken as their median: 1" in scored.notes


@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2300, 1, 1)),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S",
            "%Y/%m/%d %H:%M:%S.%f",
            "%d/%m/%Y %I:%M:%S %p",
            "%d%b%Y:%H:%M:%S",
            "%A, %B %d, %Y %H:%M:%S",
        ]
    ),
)
def test_times_in_common_spellings(moment, form):
    seconds = read_moments(pa.array([moment.strftime(form)]), "day-first").seconds
    assert seconds[0] == moment.replace(microsecond=0, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("cell", ["31/02/2020", "03/09/18", "2020-13-01", "43831", "202011", "2020-01-01 25:00", "May"])
def test_what_is_no_date_is_not_rolled_over_or_guessed(cell):
    assert read_moments(pa.array([cell]), "day-first").seconds[0] == INVALID


def respelt(table, form):
    return table.assign(date=pd.to_datetime(table["date"]).dt.strftime(form))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%d-%b-%Y", "%Y-%m-%d 00:00:00"])
def test_one_date_format_is_found_from_the_whole_column(form, desk, table, clean):
    desk.same(desk.ingest(respelt(table, form)).cohort, clean.cohort)


def test_the_order_of_dates_is_found_beyond_the_first_file(desk, table, clean):
    table = respelt(table, "%d/%m/%Y")
    desk.file(table[:20].to_csv(index=False, sep="\t"), "export/a.tsv")
    desk.file(table[20:], "export/b.csv")
    desk.same(desk.ingest(desk.folder / "export").cohort, clean.cohort)


def test_dates_that_fit_both_orders_need_the_setting_which_is_then_stored(desk, table, clean):
    early = respelt(table[:48], "%d/%m/%Y")
    assert "`dates: day-first`" in desk.refusal(early)
    reading = desk.ingest(early, study={"dates": "day-first"}).reading
    row = HEADER + "1,03/09/2018,F,3,\n"
    assert to_arrow(desk.score(row, reading).cohort.time, reading.clock).to_pylist() == [date(2018, 9, 3)]
    assert "day-first or month-first" in desk.score_refusal(row, clean.reading)


def test_excel_day_numbers_are_dates_in_a_workbook_and_never_years_in_text(desk, table, clean):
    table["date"] = (pd.to_datetime(table["date"]) - pd.Timestamp("1899-12-30")).dt.days
    table.to_excel(workbook := io.BytesIO(), index=False)
    desk.same(desk.ingest(workbook.getvalue()).cohort, clean.cohort)
    assert "`dates: excel`" in desk.refusal(table, study={"time_unit": "years"})
    assert "not a valid date" in desk.score_refusal(table, clean.reading)
    desk.same(desk.ingest(table, study={"dates": "excel"}).cohort, clean.cohort)


def test_offsets_give_true_elapsed_time_and_do_not_mix_with_bare_times(desk, table):
    reading = desk.ingest(table.assign(date=table["date"] + "T08:00+01:00")).reading
    rows = HEADER + "1,2021-03-28T01:30+01:00,F,3,\n1,2021-03-28 03:30:00+0200,F,3,\n"
    times = desk.score(rows, reading).cohort.time
    assert to_arrow(times, reading.clock).to_pylist() == [
        datetime(2021, 3, 28, hour, 30, tzinfo=UTC) for hour in (0, 1)
    ]
    assert "line 4, column date: times with and without" in desk.score_refusal(
        rows + "1,2021-03-29 03:30,F,3,\n", reading
    )


def test_ordinary_oddities(desk, table):
    table = table.assign(date=table["date"].str.replace("2020", "2150"), crp="")[3:]
    ingested = desk.ingest(table)
    assert ingested.cohort.lengths[0] == 1
    assert ingested.summary.tests == {"alb": 157, "crp": 0}
    assert to_arrow(ingested.cohort.time[:1], ingested.reading.clock).to_pylist() == [date(2150, 10, 1)]


def test_moments_on_the_command_line(desk, table, clean):
    timed = desk.ingest(table.assign(date=table["date"] + " 08:30")).reading
    assert parse_moment("1970-01-03", clean.reading) == parse_moment(date(1970, 1, 3), clean.reading) == 2
    assert parse_moment("1970-01-01", timed) == 86_399
    assert parse_moment("1970-01-01T00:00", timed) == 0
    for wrong in ("03/09/2018", "12", "1970-01-01T00:00Z"):
        with pytest.raises(UsageError, match="--as-of"):
            parse_moment(wrong, timed)
