"""One row per result: codes, units, visits and the time that a value becomes known."""

import numpy as np
import pytest

from ras_cli.tables.times import parse_moment

LONG = {"name": "test", "value": "value", "unit": "unit"}
HEADER = "patient,date,sex,test,value,unit,ready\n"
ALB, CRP = 1, 2


@pytest.fixture
def results(table):
    results = table.melt(["patient", "date", "sex"], var_name="test")
    return results.assign(unit=results["test"].map({"alb": "g/dL", "crp": "mg/L"}), ready="")


@pytest.fixture
def timed(desk, results):
    """The reading of a table with timestamps."""
    study = {"long": LONG | {"available": "ready", "same_visit": "1 hour"}, "outcome": "outcome"}
    return desk.ingest(results.assign(date=results["date"] + " 08:00"), study=study).reading


def ingest(desk, results, **study):
    return desk.ingest(results, study={"long": LONG, "outcome": "outcome"} | study)


def test_a_melted_table_is_the_same_cohort(desk, results, clean):
    desk.same(ingest(desk, results).cohort, clean.cohort)


def test_two_units_are_never_pooled(desk, results, clean):
    results.loc[:9, "value"] = (results["value"][:10].astype(float) * 8).astype(str)
    results.loc[:9, "unit"] = "%"
    message = desk.refusal(results, study={"long": LONG, "outcome": "outcome"})
    assert "alb comes in g/dL (150), % (10)" in message
    assert 'columns: {alb: {units: {"g/dL": 1, "%": ignore}}}' in message

    desk.same(ingest(desk, results, columns={"alb": {"units": {"g/dL": 1, "%": 0.125}}}).cohort, clean.cohort)
    picked = ingest(desk, results, columns={"alb": {"units": {"g/dL": 1, "%": "ignore"}}})
    assert picked.summary.tests["alb"] == 150
    assert "results of alb in %, left out: 10" in picked.summary.notes


def test_several_codes_feed_one_column(desk, results, clean):
    results.loc[:9, "value"] = (results["value"][:10].astype(float) * 8).astype(str)
    results.loc[:9, ["test", "unit"]] = ["50862", "%"]
    desk.same(ingest(desk, results, columns={"alb": {"codes": {"alb": 1, 50862: 0.125}}}).cohort, clean.cohort)


def test_a_new_unit_in_a_feed_is_refused(desk, timed):
    message = desk.score_refusal(HEADER + "1,2020-01-01 08:00,F,crp,5,mg/dL,\n", timed)
    assert "line 2, column unit: crp is in mg/dL, but was trained in mg/L" in message


def test_a_misspelt_code_is_refused_and_a_test_never_done_is_not(desk, results):
    results["test"] = results["test"].replace({"alb": "albumin"})
    study = {"long": LONG, "outcome": "outcome"}
    assert "The nearest name is albumin" in desk.refusal(results, {"albumine": 1, "crp": 1}, study)
    assert desk.ingest(results, {"albumin": 1, "mri": 1}, study).summary.tests == {"albumin": 160, "mri": 0}


def test_a_test_is_done_at_its_visit_and_known_when_available(desk, timed):
    rows = HEADER + "1,2020-01-01 08:00,F,alb,3,g/dL,2020-01-01 11:00\n1,2020-01-01 08:40,F,crp,5,mg/L,\n"
    cohort = desk.score(rows, timed).cohort
    assert (cohort.elapsed / 60).tolist() == [0, 40, 180]
    assert cohort.done.tolist() == [[True, True], [False, False], [False, False]]
    np.testing.assert_equal(cohort.values[:, 1:], [[np.nan, np.nan], [np.nan, 5], [3, np.nan]])

    waiting = desk.score(rows, timed, as_of=parse_moment("2020-01-01 10:00", timed)).cohort
    assert waiting.done[0, 0]
    assert np.isnan(waiting.values[:, ALB]).all()


def test_a_visit_is_counted_from_its_first_result(desk, timed):
    rows = "".join(
        f"1,2020-01-01 {time},F,alb,3,g/dL,\n" for time in ("08:00", "08:40", "09:00", "09:20", "10:00", "10:40")
    )
    assert desk.score(HEADER + rows, timed).cohort.done[:, 0].tolist() == [True, False, False, True, False, True]


def test_other_codes_make_no_row_but_their_patient_is_scored_and_no_code_asks_for_a_forecast(desk, timed):
    rows = ["1,2020-01-01 08:00,F,alb,3,g/dL,", "1,2020-01-02 08:00,F,ecg,sinus,,", "1,2020-01-03 08:00,,,,,"]
    cohort = desk.score(HEADER + "\n".join([*rows, "2,2020-01-05 08:00,M,ecg,sinus,,"]), timed).cohort
    assert cohort.patients.tolist() == ["1", "2"]
    assert (cohort.elapsed / 86_400).tolist() == [0, 2, 0]


def test_a_feed_with_none_of_the_codes_is_refused(desk, results, timed):
    assert "no row has a trained code" in desk.score_refusal(results.assign(test="LAB_" + results["test"]), timed)


def test_one_visit_in_a_long_table(desk, results, table):
    once = results[results["date"].str.startswith("2020-07")].drop(columns="date")
    desk.same(ingest(desk, once).cohort, desk.ingest(table[2::4]).cohort)


def test_mimics_masked_text_gives_way_to_its_number(desk, results):
    mimic = results.rename(columns={"test": "itemid", "date": "charttime", "value": "valuenum"}).assign(value="___")
    mimic.loc[1, ["valuenum", "value"]] = ["", "<2.5"]
    mimic.loc[mimic["valuenum"].eq("") & mimic["value"].eq("___"), "value"] = ""
    for study in ({}, {"long": {"name": "itemid", "value": "value"}}):
        cohort = desk.ingest(mimic, study={"outcome": "outcome"} | study).cohort
        assert cohort.values[:2, ALB].tolist() == [np.float32(mimic["valuenum"][0]), 2.5]
        assert cohort.done[1, 1]
        assert np.isnan(cohort.values[1, CRP])
