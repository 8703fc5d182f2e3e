"""Labels, splits and leaks, against answers worked by hand."""

import numpy as np
import pandas as pd
import pytest

from ras_cli.core.cohort import Split
from ras_cli.tables.feed import read_labelled
from ras_cli.tables.splits import assign

U = -1
EVENT = {
    "time_unit": "days",
    "outcome": {"event": "status", "is": [2], "at": "futime", "within": "10 days"},
    "exit": {"column": "status", "is": 1, "at": "futime"},
}


def by_patient(cohort):
    return {id: cohort.labels[cohort.owner == i].tolist() for i, id in enumerate(cohort.patients)}


@pytest.fixture
def days(table):
    """The clinic's table on days 0, 10, 20 and 30, where every third patient dies on day 35."""
    status = np.where(table.index // 4 % 3 == 0, 2, 0)
    return table.assign(date=np.resize([0, 10, 20, 30], len(table)), status=status, futime=35).drop(columns="outcome")


def test_a_value_below_a_cut_is_in_the_lower_class(desk, table):
    table["score"] = np.resize(["0.1", "0.09", "4.5", ""], len(table))
    ingested = desk.ingest(table, study={"outcome": {"column": "score", "cuts": [0.1, 4.5]}})
    assert ingested.cohort.labels[:4].tolist() == [1, 0, 2, U]
    assert ingested.task.target.classes == ("below_0.1", "0.1_to_4.5", "from_4.5")
    assert ingested.task.target.alert == 2


@pytest.mark.parametrize("words", [("0", "1.0"), ("No", "YES"), ("False", "True")])
def test_the_alert_is_one_true_or_yes_by_default(words, desk, table, clean):
    desk.same(desk.ingest(table.replace({"outcome": dict(zip("01", words, strict=True))})).cohort, clean.cohort)


def test_an_outcome_may_be_called_failed(desk, table, clean):
    table = table.replace({"outcome": {"0": "cured", "1": "failed"}})
    desk.same(desk.ingest(table, study={"outcome": {"alert": "failed"}}).cohort, clean.cohort)


def test_an_event_is_negative_only_where_follow_up_lasts(desk, days):
    reading = desk.ingest(days, study=EVENT).reading
    courses = {"dies": (2, 20), "censored": (0, 25), "leaves": (1, 15), "undated": (2, "")}
    rows = [f"{id},{day},F,3,5,{status},{at}" for id, (status, at) in courses.items() for day in (0, 10, 20)]
    chunk = read_labelled(desk.source("\n".join(["patient,date,sex,alb,crp,status,futime", *rows])), reading)
    assert by_patient(chunk.cohort) == {
        "dies": [0, 1, 1],
        "censored": [0, 0, U],
        "leaves": [0, U],
        "undated": [U, U, U],
    }
    assert chunk.cohort.ended.tolist() == [True, False, True, True]
    assert chunk.counts["rows after the event or an exit, left out"] == 1


def test_as_of_hides_later_rows_and_events(desk, days):
    reading = desk.ingest(days, study=EVENT).reading
    assert desk.score(days[:4], reading).cohort.ended.tolist() == [True]
    cohort = desk.score(days[:4], reading, as_of=20).cohort
    assert (cohort.time.tolist(), cohort.ended.tolist()) == ([0, 10, 20], [False])
    assert len(desk.score(days[:4], reading, as_of=-1).cohort) == 0


def test_scoring_needs_no_outcome_and_a_time_alone_is_no_event(desk, days):
    reading = desk.ingest(days, study=EVENT).reading
    scored = desk.score(days.drop(columns="status"), reading)
    assert not scored.cohort.ended.any()
    assert "there is no column status" in scored.notes


def test_results_on_the_day_of_a_death_come_before_it(desk, table):
    table = table.assign(date=table["date"] + " 18:00").drop(columns="outcome")
    people = pd.DataFrame({"patient": [f"p{i}" for i in range(40)], "dod": ["2020-07-01", "", "2020-12-01", ""] * 10})
    ingested = desk.ingest(table, study={"outcome": {"at": "dod", "within": "100 days"}}, patients=people)
    labels = by_patient(ingested.cohort)
    assert (labels["p0"], labels["p1"], labels["p2"]) == ([0, 1, 1], [0, 0, U, U], [0, 0, 0, 1])
    assert any(note.startswith("rows after the event") for note in ingested.summary.notes)


@pytest.mark.parametrize(
    ("change", "labels"),
    [
        ({"rises": 0.3}, [U, 1, 1, 0, U, U]),
        ({"falls": 0.5}, [U, 0, 0, 1, U, U]),
        ({"reaches": 1.4}, [0, 1, 1, 0, U, U]),
        ({"falls_to": 0.9}, [0, 0, 0, 1, 1, U]),
    ],
)
def test_a_change_ahead_counts_from_the_latest_value(change, labels, desk, days):
    days["alb"] = np.random.default_rng(0).choice([0.5, 1, 2], len(days))
    reading = desk.ingest(days, study={"outcome": {"column": "alb", "within": 20, **change}}).reading
    rows = [f"1,{10 * i},F,{alb},5" for i, alb in enumerate(["", 1.1, "", 1.4, 1.3, 0.9])]
    assert (
        read_labelled(desk.source("\n".join(["patient,date,sex,alb,crp", *rows])), reading).cohort.labels.tolist()
        == labels
    )


def test_the_default_split_is_by_patient_stratified_and_seeded(desk, table, clean):
    assert [split.patients for split in clean.summary.splits.values()] == [24, 8, 8]
    assert all(split.labels["1"] for split in clean.summary.splits.values())
    assert (desk.ingest(table, seed=1).cohort.split != clean.cohort.split).any()


def test_folds_are_even_in_size_and_in_cases(clean):
    folds = assign(clean.cohort, [1] * 4, seed=0)
    cases = np.bincount(clean.cohort.owner, clean.cohort.labels) > 0
    assert np.ptp(np.bincount(folds[cases])) == np.ptp(np.bincount(folds[~cases])) == 1


def test_episodes_are_followed_apart_and_split_together(desk, table):
    table["stay"] = np.resize(["b", "b", "a", "a", "b", "b", "a", ""], len(table))
    ingested = desk.ingest(table, study={"episode": "stay", "subgroups": "sex"})
    cohort = ingested.cohort
    assert list(zip(cohort.patients, cohort.episodes, cohort.lengths, cohort.subgroups["sex"], strict=True))[1:4] == [
        ("p0", "a", 2, "F"),
        ("p1", "b", 2, "M"),
        ("p1", "a", 1, "M"),
    ]
    assert (cohort.split[::2] == cohort.split[1::2]).all()
    assert "rows with no stay, left out: 20" in ingested.summary.notes


@pytest.fixture
def divided(table):
    return table.assign(part=np.repeat(["train"] * 20 + ["Validation"] * 10 + ["test"] * 10, 4))


def test_test_patients_shape_nothing_that_is_stored(desk, divided):
    before = desk.ingest(divided, study={"split": "part"})
    divided.loc[120:, ["sex", "alb"]] = ["X", "3000"]
    after = desk.ingest(divided, study={"split": "part"})
    assert after.reading == before.reading
    desk.same(after.cohort.part(Split.TRAIN), before.cohort.part(Split.TRAIN))


@pytest.mark.parametrize(
    ("rows", "column", "value", "said"),
    [
        ([3], "part", "test", "line 5, column part: the patient is in another split"),
        ([3], "part", "holdout", "line 5, column part: the split is not"),
        (range(4), "part", "", "blank for 1 patients"),
        (range(80, 120), "outcome", "0", "the validation split holds one class"),
        (range(160), "outcome", "0", "only one class"),
    ],
)
def test_splits_that_cannot_be_trained_on(rows, column, value, said, desk, divided):
    divided.loc[rows, column] = value
    assert said in desk.refusal(divided, study={"split": "part"})


def test_a_near_copy_of_the_outcome_is_named_and_a_copy_refused(desk, table):
    table["outcome"] = np.resize(["0", "0", "1", "1", "0"], len(table))
    table["dx"] = table["outcome"].map({"0": "well", "1": "ill"})
    assert "dx is a leak" in desk.refusal(table, {"free": ["dx"], "tests": {"alb": 1}})
    assert "dx is a leak" in desk.refusal(table, {"alb": 1, "dx": 1})
    table.loc[:19, "dx"] = "well"
    (warning,) = desk.ingest(table, {"free": ["dx", "sex"], "tests": {"alb": 1}}).summary.warnings
    assert warning.startswith("dx is a likely leak")


def test_what_gives_an_event_away_is_refused(desk, days):
    assert "futime is the time of the outcome" in desk.refusal(days, {"free": ["futime"], "tests": {"alb": 1}}, EVENT)


def test_one_visit(desk, table):
    once = table[2::4]
    for ingested in (desk.ingest(once), desk.ingest(once.drop(columns="date"))):
        assert ingested.task.timing is ingested.reading.clock is None
        assert ingested.cohort.lengths.tolist() == [1] * 40
    assert "line 3, column patient: the id is on an earlier row too" in desk.refusal(table.drop(columns="date"))
    assert "does not apply to one-visit" in desk.refusal(once, {"alb": {"cost": 1, "min_gap": "1 year"}}, "time:")
    assert "interval needs a time column" in desk.refusal(once, study="time:\ninterval: {min: 1 day}")


def test_unless_bars_a_test_for_as_long_as_it_was_last_true(desk, table):
    table["pacemaker"] = np.resize(["", "Yes", "", "0"], len(table))
    ingested = desk.ingest(table, {"alb": 1, "crp": {"cost": 1, "unless": "pacemaker"}})
    assert ingested.cohort.barred[:5].T.tolist() == [[False] * 5, [False, True, True, False, False]]
    assert "column pacemaker" in desk.score_refusal(
        table.drop(columns="pacemaker"), ingested.reading, allow_missing=True
    )
    assert "neither true nor false" in desk.score_refusal(table.assign(pacemaker="maybe"), ingested.reading)


def test_a_table_of_patients_is_joined(desk, table, clean):
    people = table[["patient", "sex"]].drop_duplicates()[::-1]
    desk.same(desk.ingest(table.drop(columns="sex"), patients=people).cohort, clean.cohort)
    assert "people.csv, line 3" in desk.refusal(table.drop(columns="sex"), patients=table[["patient", "sex"]])
    strangers = people.assign(patient=people["patient"].str.upper())
    assert "no id in it is in the main table" in desk.refusal(table.drop(columns="sex"), patients=strangers)
