import json
import shutil

import numpy as np
import pytest

from ras_cli.core.cohort import Split
from ras_cli.core.evidence.figures import figures
from ras_cli.spec.evaluation import Evaluation, EvaluationRow
from ras_cli.steps import folds
from ras_cli.store.folder import Folder

COLUMNS = "strategy,kind,chosen,cost,visits,gap,cvar,auroc,auprc,f1,sensitivity,ppv,delay,missed,false_alerts"


@pytest.fixture(params=["trained", "trained_panels"])
def either(request, tmp_path):
    """A copy of the project of each method."""
    original = request.getfixturevalue(request.param).project
    return shutil.copytree(original, tmp_path / original.name)


def stored(project):
    return Evaluation.model_validate_json((project / "report" / "evaluation.json").read_text())


def test_a_row_for_each_strategy_with_the_figures_of_its_replay(ras, either):
    done = ras("evaluate", "--format", "jsonl")
    lines = [json.loads(line) for line in done.out.splitlines()]
    rows = [EvaluationRow.model_validate(line) for line in lines]
    generation = Folder(either).read(cohort=True)
    assert ",".join(lines[0]).startswith(COLUMNS)
    assert [row.strategy for row in rows] == [point.name for point in generation.policy.front.points]
    assert {row.kind for row in rows} == {"policy", "fixed", "recorded", "full", "none"}
    assert all(line["cost_low"] <= line["cost"] <= line["cost_high"] for line in lines)

    (row,) = (row for row in rows if row.chosen)
    traces = generation.model().traces(generation.policy.front.points, generation.cohort().part(Split.TEST))
    trace = list(traces)[rows.index(row)]
    direct = figures(trace, generation.task.target.alert, generation.chosen.threshold)
    assert row.strategy == generation.chosen.name
    assert (row.cost, row.auroc, row.f1) == pytest.approx((direct.cost, direct.auroc, direct.f1))
    assert all(words in done.err for words in ("What to do", "What it saves", "What it gives up", "index.html"))


def test_a_budget_moves_the_choice_without_storing_it(ras, project):
    before = Folder(project).read().chosen
    done = ras("evaluate", "--budget", "0")
    assert done.table.query("chosen.str.lower() == 'true'")["kind"].tolist() == ["none"]
    assert "Order no tests" in done.err
    assert Folder(project).read().chosen == before


def test_patients_who_were_trained_on_are_counted_and_kept_out_of_the_bound(ras, project, trained):
    cohort = Folder(project).read(cohort=True).cohort()
    done = ras("evaluate", trained.data)
    assert f"{len(cohort)} patients, of whom {(cohort.split != Split.TEST).sum()} were trained on" in done.err
    on_everyone = stored(project).bound
    ras("evaluate")
    assert on_everyone.patients == stored(project).bound.patients


def test_a_handful_of_patients_get_rows_but_no_report(ras, project, trained):
    frame = trained.frame
    frame[frame["RID"].isin(frame["RID"].unique()[:3])].to_csv("few.csv", index=False)
    assert len(ras("evaluate", "few.csv").table) > 3
    assert "AUROC" not in (project / "report" / "index.html").read_text()
    assert "cost" not in (project / "report" / "evaluation.json").read_text()


@pytest.mark.parametrize("cohort", ["nobody ill", "everybody ill", "first rows", "few labels"])
def test_a_cohort_that_leaves_figures_undefined_still_gets_a_report(ras, project, trained, cohort):
    frame = trained.frame
    {
        "nobody ill": frame.assign(CDRSB="0"),
        "everybody ill": frame.assign(CDRSB="9"),
        "first rows": frame.drop_duplicates("RID"),
        "few labels": frame.assign(CDRSB=frame["CDRSB"].where(frame.index < 3, "")),
    }[cohort].to_csv("odd.csv", index=False)
    rows = ras("evaluate", "odd.csv").table
    assert (rows["cost"] != "").all()
    assert cohort == "first rows" or (rows["auroc"] == "").all()
    assert "What it gives up" in (project / "report" / "index.html").read_text()


def test_a_project_without_its_cohort_names_the_command_to_run(ras, project):
    shutil.rmtree(project / "cohort")
    done = ras("evaluate")
    assert (done.code, done.out) == (4, "")
    assert "ras ingest" in done.err


def test_each_patient_is_left_out_of_exactly_one_fold(trained):
    cohort = Folder(trained.project).read(cohort=True).cohort()
    splits = np.array([each.split for each in folds.resplit(cohort, 5, seed=0)])
    assert ((splits == Split.TEST).sum(axis=0) == 1).all()
    assert (splits == Split.VALIDATION).mean(axis=1) == pytest.approx(0.16, abs=0.03)


def test_folds_train_and_choose_anew_and_pool_every_patient(ras, trained, instant_training, tmp_path, monkeypatch):
    left_out, choose = [], folds.Goal.choose

    def watched(goal, model, cohort):
        left_out.append(set(cohort.part(Split.TEST).patients))
        return choose(goal, model, cohort)

    monkeypatch.setattr(folds.Goal, "choose", watched)
    done = ras("run", trained.data, *trained.settings, "--folds", 2, "-p", "folds.ras")
    evaluation, everyone = stored(tmp_path / "folds.ras"), trained.frame["RID"].nunique()
    assert done.table.query("chosen.str.lower() == 'true'")["strategy"].tolist() == ["chosen in each fold"]
    assert len(left_out[-1] | left_out[-2]) == len(left_out[-1]) + len(left_out[-2]) == everyone
    assert evaluation.held_out.patients < evaluation.pooled.patients == everyone
    assert instant_training == ["predictor", "policy"] * 3
    assert "Pooled over 2 folds" in done.err

    kept = tmp_path / "folds.ras" / "report" / "folds.html"
    ras("evaluate", "--budget", 0)
    assert "Pooled over 2 folds" in kept.read_text()
    ras("train-policy", "--budget", 0)
    ras("evaluate")
    assert not kept.exists()
