import shutil
import stat
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from ras_cli import Project
from ras_cli.store.folder import Folder
from ras_cli.tables.ingest import ingest
from ras_cli.tables.source import Source

PRICES = {"FDG": 1.0, "AV45": 1.0, "Hippocampus": 0.5, "Entorhinal": 0.5}


def states(project):
    parts = Project(project).status().parts
    return parts["predictor"], parts["policy"]


def test_each_missing_step_is_named(ras, trained, instant_training):
    steps = [["ingest", trained.data, *trained.settings], ["train-predictor"], ["train-policy"]]
    for step in steps:
        refused = ras("schedule", trained.data)
        assert (refused.code, refused.out) == (4, "")
        assert f"`ras {step[0]}`" in refused.err
        assert ras(*step).code == 0
    assert ras("schedule", trained.data).code == 0


def test_the_same_data_again_changes_nothing(project, trained):
    Project(project).ingest(trained.frame, PRICES)
    assert states(project) == ("ready", "ready")


@pytest.mark.parametrize(
    "fdg", [2.0, {"cost": 1.0, "min_gap": "2 years"}, {"cost": 1.0, "unless": "pacemaker"}], ids=["price", "gap", "bar"]
)
def test_new_prices_or_rules_keep_the_predictor(ras, project, trained, fdg):
    trained.frame.assign(pacemaker="no").to_csv("today.csv", index=False)
    Project(project).ingest("today.csv", {"tests": PRICES | {"FDG": fdg}})
    assert states(project) == ("ready", "stale")
    assert ras("predict", "today.csv").code == 0
    refused = ras("schedule", "today.csv")
    assert refused.code == 4
    assert "`ras train-policy`" in refused.err
    assert "Next: ras train-policy" in ras("status").out
    Project(project).ingest(trained.data, PRICES)
    assert states(project) == ("ready", "ready")


def test_a_new_code_or_currency_keeps_the_policy(project, trained):
    Project(project).ingest(trained.data, {"currency": "EUR", "tests": PRICES | {"FDG": {"cost": 1, "code": "X"}}})
    assert states(project) == ("ready", "ready")


def test_new_patients_make_both_stale(ras, project, trained):
    Project(project).ingest(trained.frame.iloc[20:], PRICES)
    assert states(project) == ("stale", "stale")
    for command in (["predict", trained.data], ["train-policy"], ["evaluate"]):
        refused = ras(*command)
        assert refused.code == 4
        assert "`ras train-predictor`" in refused.err


def test_a_new_predictor_makes_the_policy_stale(ras, project, instant_training):
    ras("train-predictor", "--seed", 1)
    assert states(project) == ("ready", "stale")


def test_a_new_budget_moves_the_choice_without_training(ras, project, trained, instant_training):
    result = ras("train-policy", "--budget", 0)
    assert "buys no test" in result.err
    assert set(ras("schedule", trained.data).table["status"]) == {"untested"}
    assert instant_training == []
    ras("train-policy", "--alpha", 0.5)
    ras("train-policy", "--budget", 3)
    assert instant_training == ["policy"]


def test_the_report_goes_stale_with_the_choice(ras, project):
    folder = Folder(project)
    folder.write_report(folder.read(), {"index.html": ""})
    assert Project(project).status().next == "schedule"
    ras("train-policy", "--budget", 0)
    assert Project(project).status().parts["report"] == "stale"


def test_a_loaded_project_notices_a_new_generation(ras, project, trained):
    loaded = Project(project)
    assert loaded.schedule(trained.data)["cost"].any()
    ras("train-policy", "--budget", 0)
    assert not loaded.schedule(trained.data)["cost"].any()


def test_the_model_folder_scores_alone(ras, trained):
    shutil.copytree(trained.project / "model", "night.ras/model")
    assert ras("schedule", trained.data).out == ras("schedule", trained.data, "-p", trained.project).out != ""
    assert "Next: ras schedule" in ras("status").out
    assert ras("train-predictor").code == 4


def test_the_model_folder_holds_no_ids_and_no_pickle(project, trained):
    frame = trained.frame
    Project(project).ingest(frame.assign(RID="patient-" + frame["RID"]), PRICES)
    for path in (project / "model").iterdir():
        assert path.suffix in (".json", ".safetensors", ".txt")
        assert b"patient-" not in path.read_bytes()


def test_patients_are_readable_by_the_owner_alone(ras, trained):
    ras("ingest", trained.data, *trained.settings)
    cohort = Path("adni.ras/cohort")
    assert stat.S_IMODE(cohort.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in cohort.iterdir()} == {0o600}


def test_the_stored_cohort_is_the_one_that_was_read(trained):
    read = ingest(Source([trained.data]), trained.costs).cohort
    stored = Folder(trained.project).read(cohort=True).cohort()
    for part in fields(read):
        np.testing.assert_equal(getattr(stored, part.name), getattr(read, part.name))
        assert getattr(getattr(stored, part.name), "dtype", None) == getattr(getattr(read, part.name), "dtype", None)
