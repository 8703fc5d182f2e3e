"""What the core guarantees still holds from a user's table to the output."""

import shutil

import numpy as np
import pandas as pd
import pytest

from ras_cli import Project
from ras_cli.core.cohort import Split
from ras_cli.store.folder import Folder

SCANS = ["FDG", "AV45", "Hippocampus", "Entorhinal"]


def assert_alike(left, right, keys):
    left, right = (frame.sort_values(keys, ignore_index=True) for frame in (left, right))
    pd.testing.assert_frame_equal(left, right, atol=1e-5, rtol=0)


@pytest.mark.parametrize("sample", ["trained", "trained_panels"])
@pytest.mark.parametrize(("step", "keys"), [("schedule", ["patient"]), ("predict", ["patient", "time"])])
def test_a_patient_gets_the_same_answer_alone_shuffled_or_in_pieces(request, small_pieces, sample, step, keys):
    trained = request.getfixturevalue(sample)
    score, frame = getattr(Project(trained.project), step), trained.frame
    together = score(frame)
    assert_alike(score(frame.sample(frac=1, random_state=0)), together, keys)
    ids = frame.iloc[:, 0]
    for patient in ids.unique()[:5]:
        assert_alike(score(frame[ids == patient]), together[together["patient"] == patient], keys)
    small_pieces()
    pd.testing.assert_frame_equal(score(frame), together, atol=1e-5, rtol=0)


def chosen(evaluation):
    (row,) = evaluation[evaluation["chosen"]].itertuples()
    return row


@pytest.mark.parametrize("budget", ["1/year", "3/year"])
def test_obeying_the_schedule_costs_what_evaluate_said(project, budget):
    """With every scan on every day, each order has one possible answer, in replay as in use."""
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=1200)
    course = np.linspace(0, 1, len(days))[:, None] * [-0.15, 0.1, -1100, -700] + [1.28, 1.15, 7200, 3750]
    spread = np.array([0.1, 0.15, 800, 500])
    daily = pd.concat(
        pd.DataFrame(course + spread * rng.normal(size=4), columns=SCANS).assign(
            RID=str(rid), EXAMDATE=days, CDRSB=rid % 6
        )
        for rid in range(12)
    ).set_index(["RID", "EXAMDATE"])
    loaded = Project(project)
    said = chosen(loaded.evaluate(daily.reset_index(), budget=budget))

    known = pd.DataFrame(np.nan, daily.index, SCANS)
    bills = []
    while True:
        rows = known[known.notna().any(axis=1) | (known.index.get_level_values(1) == days[0])]
        orders = loaded.schedule(rows.reset_index(), budget=budget).query("next_visit <= @days[-1]")
        if orders.empty:
            break
        for order in orders.itertuples():
            known.loc[(order.patient, order.next_visit), order.tests] = daily.loc[
                (order.patient, order.next_visit), order.tests
            ]
            bills.append(order.cost)
    assert len(bills) > 12
    assert (len(bills) / 12, sum(bills) / 12) == pytest.approx((said.visits, said.cost))


def test_obeying_the_diagnosis_costs_what_evaluate_said(trained_panels, tmp_path):
    loaded = Project(shutil.copytree(trained_panels.project, tmp_path / "panels.ras"))
    measures = Folder(loaded.path).read().task.tests
    paid = sorted({column for columns in measures.values() for column in columns})
    record = trained_panels.frame.set_index(trained_panels.frame.columns[0])
    record = record[~record[paid].isin(["", "failed"]).any(axis=1)].head(150)
    said = chosen(loaded.evaluate(record.reset_index()))

    known, spent = record.assign(**dict.fromkeys(paid, "")), 0
    while len(orders := loaded.schedule(known.reset_index()).query("status == 'test'")):
        for order in orders.itertuples():
            columns = list(measures[order.tests[0]])
            known.loc[order.patient, columns] = record.loc[order.patient, columns]
        spent += orders["cost"].sum()
    assert spent / len(record) == pytest.approx(said.cost)
    assert spent > 0


def test_the_test_split_plays_no_part_in_training(trained, tmp_path):
    """Other results and outcomes for the test patients, and fewer of their rows, give the very same model."""
    first = Folder(trained.project).read(cohort=True)
    splits = {
        patient: Split(split).name.lower()
        for patient, split in zip(first.cohort().patients, first.cohort().split, strict=True)
    }
    table = pd.read_csv(trained.data, dtype={"RID": str}).assign(split=lambda rows: rows["RID"].map(splits))
    held_out = table["split"] == "test"
    table.loc[held_out, SCANS] *= 1.3
    table.loc[held_out, "CDRSB"] = 18 - table["CDRSB"]

    project = Project(tmp_path)
    project.ingest(table[~held_out | (table.index % 4 > 0)], trained.costs, {"split": "split"})
    project.train_predictor()
    project.train_policy(first.policy.choice.budget)
    second = Folder(tmp_path).read()
    assert first.manifest.cohort.records != second.manifest.cohort.records
    assert first.reading.profiles == second.reading.profiles
    assert first.manifest.predictor.files == second.manifest.predictor.files
    assert first.policy.model_dump(exclude={"made_from"}) == second.policy.model_dump(exclude={"made_from"})
