"""One-visit diagnosis as a user meets it, on the sample."""

import shutil

import pandas as pd
import pytest

from ras_cli import Project
from ras_cli.samples import panels

MEASURES = {
    "cbc": ["hemoglobin", "mcv", "rdw"],
    "cbc_retic": ["hemoglobin", "mcv", "rdw", "reticulocyte_hb"],
    "iron_studies": ["iron", "tibc"],
    "b12": ["b12"],
    "metabolic": ["creatinine", "sodium"],
}
RESULTS = sorted({column for columns in MEASURES.values() for column in columns})


@pytest.fixture(scope="module")
def records():
    """New patients whose records answer every test."""
    return panels.generate(seed=1, patients=600).table.dropna().astype(str).reset_index(drop=True)


def obey(project, records):
    """Every order, and the last advice, when `schedule` is followed from the free columns on."""
    known, orders = records.assign(**dict.fromkeys(RESULTS, "")), []
    for _ in range(len(MEASURES) + 1):
        advice = project.schedule(known)
        orders.append(advice[advice["status"] == "test"].explode("tests"))
        for test, asking in orders[-1].groupby("tests"):
            known.loc[asking.index, MEASURES[test]] = records.loc[asking.index, MEASURES[test]]
    assert (advice["status"] == "decided").all()
    return pd.concat(orders), advice


def test_obeying_schedule_gives_what_evaluate_promised(trained_panels, records, tmp_path):
    project = Project(shutil.copytree(trained_panels.project, tmp_path / "panels.ras"))
    orders, advice = obey(project, records)
    alert, ill = advice["predicted"] == "iron_deficiency", records["diagnosis"] == "iron_deficiency"
    table = project.evaluate(records)
    chosen, full = table[table["chosen"]].iloc[0], table[table["kind"] == "full"].iloc[0]
    assert orders["cost"].sum() / len(records) == pytest.approx(chosen["cost"], rel=1e-3)
    assert 2 * (alert & ill).sum() / (alert.sum() + ill.sum()) == pytest.approx(chosen["f1"], rel=1e-3)
    assert chosen["f1"] > full["f1"] - 0.08
    assert chosen["cost"] < full["cost"] / 2
    assert set(advice["predicted"]) == {"iron_deficiency", "b12_deficiency", "neither"}


def test_the_draw_is_billed_once(trained_panels, records):
    orders, _ = obey(Project(trained_panels.project), records)
    prices = orders["tests"].map({"cbc": 12, "cbc_retic": 24, "iron_studies": 35, "b12": 30, "metabolic": 15})
    assert (orders["cost"] - prices).tolist() == (3 * ~orders["patient"].duplicated()).tolist()
    assert orders["patient"].duplicated().any()


def test_failed_tests_are_not_repeated_and_the_visit_ends(trained_panels, records):
    orders, _ = obey(Project(trained_panels.project), records.assign(**dict.fromkeys(RESULTS, "failed")))
    assert len(orders)
    assert not orders.duplicated(["patient", "tests"]).any()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: pd.concat([table, table.head(1)]), "patient"),
        (lambda table: table.assign(diagnosis="iron_deficiency"), "only one class"),
    ],
    ids=["a repeated id", "one class"],
)
def test_a_table_that_cannot_be_learned_from_is_refused(ras, trained_panels, tmp_path, spoil, cause):
    spoil(trained_panels.frame).to_csv("spoiled.csv", index=False)
    result = ras("ingest", "spoiled.csv", *trained_panels.settings)
    assert result.code == 3
    assert cause in result.err
    assert not (tmp_path / "spoiled.ras").exists()


def test_a_budget_per_year_is_refused(ras, trained_panels):
    result = ras("schedule", trained_panels.data, "-p", trained_panels.project, "--budget", "40/year")
    assert result.code == 2
    assert "per patient" in result.err
