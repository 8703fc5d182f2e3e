import io
import json
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

from ras_cli import InvalidInput, Project

SCANS = ["FDG", "AV45", "Hippocampus", "Entorhinal"]


def csv(frame):
    return frame.to_csv(index=False)


def test_a_schedule_has_one_row_per_patient_in_their_order(ras, project, trained):
    frame = trained.frame.sample(frac=1, random_state=0)
    table = ras("schedule", "-", stdin=csv(frame[["RID", "EXAMDATE", *SCANS]])).table
    assert ",".join(table) == "patient,status,last_visit,next_visit,tests,cost,risk,predicted"
    assert list(table["patient"]) == list(frame["RID"].unique())
    scanned = frame[(frame[SCANS] != "").any(axis=1)]
    table = table.set_index("patient").loc[scanned["RID"].unique()]
    assert table["last_visit"].to_dict() == scanned.groupby("RID")["EXAMDATE"].max().to_dict()
    assert (pd.to_datetime(table["next_visit"]) - pd.to_datetime(table["last_visit"])).dt.days.between(182, 548).all()
    prices = {"FDG": 1, "AV45": 1, "Hippocampus": 0.5, "Entorhinal": 0.5}
    assert list(table["cost"].astype(float)) == [sum(map(prices.get, tests.split(";"))) for tests in table["tests"]]


def test_ids_come_back_as_typed(ras, project, trained):
    ids = ["007", "7", "12E3", "NA"]
    assert list(ras("schedule", "-", stdin=csv(trained.frame.head(4).assign(RID=ids))).table["patient"]) == ids


def test_as_of_sets_now_and_hides_later_rows(ras, project, trained):
    frame, day = trained.frame, "2012-06-30"
    table = ras("schedule", trained.data, "--as-of", day).table
    assert table.equals(ras("schedule", "-", "--as-of", day, stdin=csv(frame[frame["EXAMDATE"] <= day])).table)
    assert list(table["status"]) == ["overdue" if due < day else "planned" for due in table["next_visit"]]
    assert set(table["status"]) == {"overdue", "planned"}


@pytest.mark.parametrize("more", [[], ["--explain"], ["--until", "1990-01-01"]])
def test_nobody_to_schedule_still_gives_the_header(ras, project, trained, more):
    table = ras("schedule", trained.data, "--as-of", "1990-01-01", *more).table
    assert (len(table), table.columns[0]) == (0, "patient")


def test_until_keeps_those_who_are_due(ras, project, trained):
    everyone = ras("schedule", trained.data).table
    day = sorted(everyone["next_visit"])[100]
    due = everyone[everyone["next_visit"] <= day].reset_index(drop=True)
    assert ras("schedule", trained.data, "--until", day).table.equals(due)


def test_a_budget_picks_another_point_and_changes_nothing(ras, project, trained):
    before = ras("schedule", trained.data).out
    thrifty = ras("schedule", trained.data, "--budget", 0)
    assert (thrifty.table[["status", "next_visit", "tests", "cost"]] == ["untested", "", "", "0"]).all(axis=None)
    assert "buys no test" in thrifty.err
    assert ras("schedule", trained.data).out == before


def test_explain_only_adds_a_reason(ras, project, trained):
    explained = ras("schedule", trained.data, "--explain").table
    assert explained.drop(columns="reason").equals(ras("schedule", trained.data).table)
    assert (explained["reason"] != "").all()


def test_predict_gives_a_row_per_visit_and_a_forecast_for_an_empty_row(ras, project, trained):
    history = trained.frame[["RID", "EXAMDATE", *SCANS]].head(3)
    asked = pd.concat([history, history.head(1)[["RID"]].assign(EXAMDATE="2030-01-01")])
    table = ras("predict", "-", stdin=csv(asked)).table
    assert ",".join(table) == "patient,time,risk,predicted,p_normal,p_mci,p_dementia"
    assert list(table["time"]) == list(asked["EXAMDATE"])
    assert list(table["risk"]) == list(table["p_dementia"])
    assert list(table.filter(like="p_").astype(float).sum(axis=1)) == pytest.approx([1] * 4, abs=1e-5)


@pytest.mark.parametrize(
    ("sample", "command", "schema"),
    [
        ("trained", "schedule", "schedule-row"),
        ("trained", "predict", "prediction-row"),
        ("trained_panels", "schedule", "diagnosis-row"),
        ("trained_panels", "predict", "prediction-row"),
    ],
)
def test_json_lines_follow_their_schema(ras, root, request, sample, command, schema):
    trained = request.getfixturevalue(sample)
    validator = jsonschema.Draft202012Validator(json.loads((root / "schemas" / f"{schema}.schema.json").read_text()))
    lines = ras(command, trained.data, "-p", trained.project, "--format", "jsonl").out.splitlines()
    assert len(lines) >= 250
    assert not [error.message for line in lines[:50] for error in validator.iter_errors(json.loads(line))]


def in_millilitres(frame):
    return frame.assign(Hippocampus=pd.to_numeric(frame["Hippocampus"]) / 1000)


@pytest.mark.parametrize(
    "break_feed",
    [lambda f: f.drop(columns="Hippocampus"), lambda f: f.rename(columns={"Hippocampus": "Hippo"}), in_millilitres],
    ids=["missing", "renamed", "unit"],
)
def test_a_broken_feed_yields_no_orders(ras, project, trained, break_feed):
    Path("visits.csv").write_text("last night")
    for more in ([], ["-o", "visits.csv"], ["--skip-invalid"]):
        result = ras("schedule", "-", *more, stdin=csv(break_feed(trained.frame)))
        assert (result.code, result.out) == (3, "")
        assert "Hippocampus" in result.err
    assert Path("visits.csv").read_text() == "last night"


def test_one_very_ill_patient_is_still_scored(ras, project):
    ill = "RID,EXAMDATE,FDG,AV45,Hippocampus,Entorhinal\n1,2020-01-01,0.55,2.1,2200,700\n"
    assert ras("schedule", "-", stdin=ill).table["predicted"][0] == "dementia"


def test_lesser_drift_is_scored_and_reported(ras, project, trained):
    shifted = trained.frame.assign(Hippocampus=pd.to_numeric(trained.frame["Hippocampus"]) * 0.75)
    result = ras("schedule", "-", stdin=csv(shifted))
    assert len(result.table) == 250
    assert "Hippocampus" in result.err
    assert ras("schedule", "-", "--quiet", stdin=csv(shifted)).err == ""


def test_allow_missing_takes_a_column_as_not_measured(ras, project, trained):
    lacking = ras("predict", "-", "--allow-missing", stdin=csv(trained.frame.drop(columns="AV45")))
    assert lacking.table.equals(ras("predict", "-", stdin=csv(trained.frame.assign(AV45=""))).table)
    assert "AV45" in lacking.err


def test_skip_invalid_scores_the_rest_and_lists_the_rejects(ras, project, trained):
    frame = trained.frame
    frame.loc[30, "EXAMDATE"] = "last spring"
    rejected, everyone = frame["RID"][30], ras("schedule", trained.data).table
    assert ras("schedule", "-", stdin=csv(frame)).code == 3

    result = ras("schedule", "-", "--skip-invalid", "-o", "visits.csv", "--quiet", stdin=csv(frame))
    assert result.code == 5
    assert "visits.csv.rejects.csv" in result.err
    assert list(pd.read_csv("visits.csv", dtype=str)["patient"]) == [p for p in everyone["patient"] if p != rejected]
    listed = pd.read_csv("visits.csv.rejects.csv", dtype=str)
    assert listed[["patient", "line", "column"]].to_numpy().tolist() == [[rejected, "32", "EXAMDATE"]]

    assert ras("schedule", trained.data, "--skip-invalid", "-o", "visits.csv").code == 0
    assert pd.read_csv("visits.csv.rejects.csv").empty

    with pytest.raises(InvalidInput):
        Project(project).schedule(frame)
    with pytest.warns(UserWarning, match="left out"):
        assert Project(project).schedule(frame, skip_invalid=True).attrs["rejects"][0]["patient"] == rejected


@pytest.mark.parametrize("command", ["schedule", "predict"])
def test_python_gives_what_the_command_gives(ras, project, trained, command):
    frame = getattr(Project(project), command)(pd.read_csv(trained.data, parse_dates=["EXAMDATE"]))
    if command == "schedule":
        frame["tests"] = frame["tests"].str.join(";")
    expected = pd.read_csv(io.StringIO(ras(command, trained.data).out))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(csv(frame))), expected, check_dtype=False)
