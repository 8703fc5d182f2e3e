"""The table of the SM-DDPO slides on ferritin and thyroid, pooled over five folds, with `ras` obeyed test by test."""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.markdown import show
from benchmarks.panels_peers import CLASSIFIERS, Fold, classify, cwcf
from ras_cli import Project
from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.model import Model
from ras_cli.core.pricing import Pricing
from ras_cli.core.quality import diagnosis_quality
from ras_cli.core.scaling import Scaler
from ras_cli.core.strategy import Order, Situation
from ras_cli.core.trace import Trace
from ras_cli.spec.task import Task
from ras_cli.store.folder import Folder

Results = Iterator[tuple[str, pd.DataFrame]]
"""By row of the table: risk, alert and cost for each test patient."""


@dataclass(frozen=True)
class Study:
    two_panels: tuple[str, str]
    budgets: tuple[float, ...]


STUDIES = {"ferritin": Study(("cbc", "tsat"), (40, 33, 20)), "thyroid": Study(("TSH", "T3"), (27, 24, 20))}
FORMATS = {"F1": ".3f", "AUROC": ".3f", "Cost": ".2f"}


def with_split(table: pd.DataFrame, fold: int, rng: np.random.Generator) -> pd.DataFrame:
    """One fold for testing, and a fifth of the others for validation."""
    others = np.where(rng.permutation(len(table)) % 5 == 0, "validation", "train")
    return table.assign(split=np.where(table["fold"] == str(fold), "test", others))


def obey(project: Project, task: Task, records: pd.DataFrame, budget: float | None) -> pd.DataFrame:
    """Start from the free columns, and do what `schedule` says until it has decided everyone.

    A test that the record cannot answer is paid for and comes back `failed`.
    """
    known, spent = records.assign(**{column.name: "" for column in task.columns if not column.free}), 0.0
    while True:
        advice = project.schedule(known, budget=budget)
        if (advice["status"] == "decided").all():
            alert = advice["predicted"] == task.target.classes[task.target.alert]
            return pd.DataFrame({"risk": advice["risk"], "alert": alert, "cost": spent})
        spent = spent + advice["cost"].fillna(0)
        for test, columns in task.tests.items():
            rows = np.array([test in tests for tests in advice["tests"]])
            known.loc[rows, list(columns)] = records.loc[rows, list(columns)].replace("", "failed")


def selections(model: Model, cohort: Cohort, budget: float, rng: np.random.Generator) -> Results:
    """FS and RS: `ras`'s own predictor on the best fixed subset within the budget, and on each test at even odds."""
    task = model.fitted.task

    def outcome(trace: Trace, threshold: float) -> pd.DataFrame:
        risk = trace.probabilities[:, task.target.alert]
        return pd.DataFrame({"risk": risk, "alert": risk >= threshold, "cost": trace.cost})

    def at_random(split: Split) -> Trace:
        patients = cohort.part(split)
        drawn, everyone = rng.random((len(patients), len(task.tests))) < 0.5, np.arange(len(patients))

        def strategy(situation: Situation) -> Order:
            return Order(drawn[situation.point], np.zeros(len(situation)))

        return model.fitted.replay(model.terms, patients).run(strategy, everyone, everyone, rng).trace

    best = max((p for p in model.front.points if p.kind == "fixed" and p.cost <= budget), key=lambda p: p.quality)
    yield f"FS, budget {budget:g}", outcome(next(model.traces([best], cohort.part(Split.TEST))), best.threshold)
    yield "RS", outcome(at_random(Split.TEST), diagnosis_quality(at_random(Split.VALIDATION), task.target)[0])


def peers(model: Model, cohort: Cohort, study: Study, rng: np.random.Generator) -> Results:
    task = model.fitted.task
    pricing = Pricing(task, model.terms)
    fold = Fold(task, pricing, cohort, Scaler(task.columns).fit(cohort.part(Split.TRAIN).values))
    everything = pricing.cheapest_cover(np.ones((1, len(task.tests)), bool))[0]
    sets = {"everything": everything, " + ".join(study.two_panels): pricing.catalogue.mask(study.two_panels)}
    for label, tests in sets.items():
        yield from ((f"{name}, {label}", classify(name, fold, tests)) for name in CLASSIFIERS)
    yield from selections(model, cohort, study.budgets[0], rng)
    yield "CWCF", cwcf(fold, rng)


def one_fold(folder: Path, fold: int, seed: int, threads: int, only_ras: bool) -> Results:
    """As `Results`, with a column for who is ill."""
    study, rng = STUDIES[folder.name], np.random.default_rng([seed, fold])
    table = with_split(pd.read_csv(folder / f"{folder.name}.csv", dtype=str, keep_default_na=False), fold, rng)
    records = table[table["split"] == "test"].reset_index(drop=True)
    with TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "fold.ras"), threads=threads)
        project.ingest(table, folder / "costs.yaml", folder / "study.yaml")
        project.train_predictor(seed=seed)
        project.train_policy(seed=seed)
        stored = Folder(project.path).read(cohort=True)
        task, cohort = stored.task, stored.cohort()
        ours = {f"ras, budget {budget:g}": obey(project, task, records, budget) for budget in study.budgets}
        ours["ras, no budget"] = obey(project, task, records, None)
        rows = {} if only_ras else dict(peers(stored.model(), cohort, study, rng))
        for mode in () if only_ras else ("pretrained", "end-to-end"):
            project.train_policy(mode=mode, seed=seed)
            rows[f"SM-DDPO {mode}, budget {study.budgets[0]:g}"] = obey(project, task, records, study.budgets[0])
    ill = cohort.part(Split.TEST).labels == task.target.alert
    yield from ((name, outcome.assign(ill=ill)) for name, outcome in (rows | ours).items())


def figures(pooled: pd.DataFrame) -> dict[str, float]:
    f1, auroc = f1_score(pooled["ill"], pooled["alert"]), roc_auc_score(pooled["ill"], pooled["risk"])
    return dict(zip(FORMATS, (f1, auroc, pooled["cost"].mean()), strict=True))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds ferritin/ and thyroid/")
    parser.add_argument("--cohorts", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only-ras", action="store_true", help="leave out the baselines and the two forced modes")
    options = parser.parse_args()
    for cohort in options.cohorts:
        rows = defaultdict(list)
        for fold in range(5):
            for name, outcome in one_fold(options.data / cohort, fold, options.seed, options.threads, options.only_ras):
                rows[name].append(outcome)
        show(cohort, ((name, figures(pd.concat(outcomes))) for name, outcomes in rows.items()), FORMATS)


if __name__ == "__main__":
    main()
