"""`ras` beside logistic regression and LightGBM on real cohorts: pbc pooled over five folds, sepsis on its test split.

The peers read each column's latest value and the time; LightGBM also reads the change over six rows. They follow fixed
protocols on the recorded visits, and so does `ras`'s predictor beside them. Its strategies must name a date instead.
"""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import lightgbm
import numpy as np
import torch
from numpy.typing import NDArray
from ruamel.yaml import YAML
from sklearn.linear_model import LogisticRegression

from benchmarks.markdown import show
from ras_cli.core.cohort import UNLABELLED, Cohort, Split, latest_row
from ras_cli.core.evidence.ranking import auroc
from ras_cli.core.evidence.runs import best_fixed
from ras_cli.core.front import choose
from ras_cli.core.model import Fitted, Model
from ras_cli.core.pricing import Pricing
from ras_cli.core.scaling import Scaler
from ras_cli.spec.front import Budget
from ras_cli.spec.training import Training
from ras_cli.steps.machine import use_threads
from ras_cli.tables.ingest import Ingested, ingest
from ras_cli.tables.source import Source
from ras_cli.tables.splits import assign

Results = Iterator[tuple[str, NDArray[np.floating], NDArray[np.float64]]]
"""By row of the table: the risk at each row of the test split, and each patient's cost."""


@dataclass(frozen=True)
class Study:
    file: str
    folds: int
    """Of the `fold` column. None: the study's own split."""
    budgets: tuple[float, ...]
    protocols: dict[str, tuple[tuple[str, ...] | None, int]]
    """Which tests (None: all), at every so many of the recorded visits."""


STUDIES = {
    "pbc": Study(
        "pbc.csv",
        5,
        (400, 250, 170),
        {
            "as recorded": (None, 1),
            "liver panel at every visit": (("liver_panel",), 1),
            "liver panel at every second": (("liver_panel",), 2),
        },
    ),
    "sepsis": Study("sepsis.parquet", 0, (150, 50), {"as recorded": (None, 1), "no tests": ((), 1)}),
}


def splits(cohort: Cohort, study: Study, seed: int) -> Iterator[Cohort]:
    if not study.folds:
        yield cohort
    for fold in range(study.folds):
        others = np.flatnonzero(cohort.subgroups["fold"] != str(fold))
        split = np.full(len(cohort), Split.TEST, np.int8)
        split[others] = assign(cohort.take(others), (0.8, 0.2), seed)
        yield replace(cohort, split=split)


def in_step(ingested: Ingested, cohort: Cohort, study: Study) -> Iterator[tuple[str, Cohort, NDArray[np.float64]]]:
    """By protocol: the cohort with only the results that it orders, and each test patient's cost."""
    pricing = Pricing(ingested.task, ingested.terms)
    catalogue, visit = pricing.catalogue, np.arange(len(cohort.time)) - cohort.offsets[cohort.owner]
    for protocol, (tests, every) in study.protocols.items():
        ordered = (visit % every == 0)[:, None] & catalogue.mask(catalogue.names if tests is None else tests)
        values = np.where(catalogue.columns(ordered) | catalogue.free, cohort.values, np.nan)
        cost = np.bincount(cohort.owner, pricing.bill(ordered & cohort.done))[cohort.split == Split.TEST]
        yield protocol, replace(cohort, values=values), cost


def ours(ingested: Ingested, cohort: Cohort, study: Study, seed: int) -> Results:
    task, training = ingested.task, Training(seed=seed)
    model = Model.fit(Fitted.fit(task, cohort, training), ingested.terms, cohort, training)
    for protocol, thinned, cost in in_step(ingested, cohort, study):
        yield f"ras's predictor, {protocol}", model.fitted.predict(thinned.part(Split.TEST))[:, task.target.alert], cost
    points = {}
    for budget in (Budget(amount=amount) for amount in study.budgets):
        chosen = points[f"ras, budget {budget.amount:g}"] = choose(model.front, budget)
        points[f"Best fixed protocol, budget {budget.amount:g}"] = best_fixed(model.front, chosen, budget)
    points["ras, no budget"] = choose(model.front)
    for name, trace in zip(points, model.traces(list(points.values()), cohort.part(Split.TEST), seed), strict=True):
        yield name, trace.probabilities[:, task.target.alert], trace.cost


def peers(ingested: Ingested, cohort: Cohort, study: Study, seed: int) -> Results:
    split, first = cohort.split[cohort.owner], cohort.offsets[cohort.owner]
    ill, rows = cohort.labels == ingested.task.target.alert, np.arange(len(cohort.time))
    train, validation = ((split == part) & (cohort.labels != UNLABELLED) for part in (Split.TRAIN, Split.VALIDATION))
    for protocol, thinned, cost in in_step(ingested, cohort, study):
        source = latest_row(~np.isnan(thinned.values))
        latest = np.where(source >= first[:, None], np.take_along_axis(thinned.values, source, axis=0), np.nan)

        scaled = Scaler(ingested.task.columns).fit(latest[train])(torch.from_numpy(latest)).nan_to_num().numpy()
        inputs = np.column_stack([scaled, cohort.elapsed / cohort.elapsed[train].std()])
        linear = LogisticRegression(max_iter=1000).fit(inputs[train | validation], ill[train | validation])
        yield f"Logistic regression, {protocol}", linear.predict_proba(inputs[split == Split.TEST])[:, 1], cost

        inputs = np.column_stack([latest, latest - latest[np.maximum(rows - 6, first)], cohort.elapsed])
        settings = {"learning_rate": 0.04, "num_leaves": 15, "feature_fraction": 0.5, "seed": seed, "verbose": -1}
        learned, checked = (lightgbm.Dataset(inputs[part], ill[part]) for part in (train, validation))
        trees = lightgbm.train(settings | {"objective": "binary", "early_stopping": 50}, learned, 1000, [checked])
        yield f"LightGBM, {protocol}", trees.predict(inputs[split == Split.TEST]), cost


def one_seed(folder: Path, seed: int, only_ras: bool) -> Iterator[tuple[str, dict[str, float]]]:
    study, settings = STUDIES[folder.name], YAML(typ="safe").load(folder / "study.yaml")
    settings["subgroups"] = ["fold"] if study.folds else []
    ingested = ingest(Source([folder / study.file]), folder / "costs.yaml", settings)
    found = defaultdict(list)
    for cohort in splits(ingested.cohort, study, seed):
        labels = cohort.part(Split.TEST).labels
        for method in (ours,) if only_ras else (peers, ours):
            for name, risk, cost in method(ingested, cohort, study, seed):
                found[name].append((risk[labels != UNLABELLED], labels[labels != UNLABELLED], cost))
    for name, folds in found.items():
        risk, labels, cost = map(np.concatenate, zip(*folds, strict=True))
        yield name, {"Cost": cost.mean(), "AUROC": auroc(risk, labels == ingested.task.target.alert)}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds pbc/ and sepsis/")
    parser.add_argument("--cohorts", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only-ras", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    use_threads(options.threads)
    for name in options.cohorts:
        rows = [row for seed in options.seeds for row in one_seed(options.data / name, seed, options.only_ras)]
        show(name, rows, {"Cost": ".0f", "AUROC": ".3f"})


if __name__ == "__main__":
    main()
