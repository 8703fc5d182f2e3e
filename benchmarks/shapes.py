"""The defaults on synthetic cohorts of other shapes, judged on fresh patients.

Each row gives the worst of the seeds. A budget is a tenth of `full`. `Kept` is the share of the gap of `none` that a
strategy closes. `Used` is the share of a budget that is spent: its mean over budgets spread evenly in ratio along
the front, and its least.
"""

from argparse import ArgumentParser
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.markdown import show
from ras_cli.core.evidence.figures import figures
from ras_cli.core.evidence.runs import best_fixed, of_kind
from ras_cli.core.front import KEPT, candidates, choose
from ras_cli.core.model import Fitted, Model
from ras_cli.spec.front import Budget
from ras_cli.spec.training import Training
from ras_cli.steps.machine import use_threads
from ras_cli.tables.feed import read_labelled
from ras_cli.tables.ingest import ingest
from ras_cli.tables.source import Source

ROWS = 12


@dataclass(frozen=True)
class Shape:
    """A hidden stage that wanders in a third of the patients. Test 0 measures it well and test 1 poorly, at a third of
    the price. The others are noise."""

    patients: int = 1500
    tests: int = 6
    outcome: float = 0.15
    """The share of positive rows."""
    recorded: float = 0.8
    """The chance that a row has a given test."""
    noise_price: float = 10
    prices: float = 1

    def table(self, patients: int, rng: np.random.Generator) -> pd.DataFrame:
        wanders, size = rng.random((patients, 1)) < 1 / 3, (patients, ROWS)
        stage = rng.normal(0, 0.7, (patients, 1)) + np.where(wanders, rng.normal(0.25, 0.35, size), 0).cumsum(axis=1)
        stage = stage.ravel()
        results = rng.standard_normal((len(stage), self.tests))
        results[:, :2] = stage[:, None] + results[:, :2] * [0.15, 0.8]
        results[rng.random(results.shape) > self.recorded] = np.nan
        ill = rng.random(len(stage)) < expit(2.5 * (stage - np.quantile(stage, 1 - 0.8 * self.outcome)))
        columns = {"patient": np.arange(patients).repeat(ROWS), "time": np.tile(np.arange(ROWS), patients)}
        return pd.DataFrame(results.round(3)).add_prefix("test").assign(**columns, outcome=ill.astype(int))

    @property
    def costs(self) -> dict[str, float]:
        prices = [30, 10, *[self.noise_price] * (self.tests - 2)]
        return {f"test{number}": price * self.prices for number, price in enumerate(prices)}


SHAPES = {
    "1,500 patients, 6 tests": Shape(),
    "150 patients": Shape(patients=150),
    "50,000 patients": Shape(patients=50_000),
    "2 tests": Shape(tests=2),
    "40 tests": Shape(tests=40),
    "1 % outcome": Shape(outcome=0.01),
    "10 % of results recorded": Shape(recorded=0.1),
    "Useless tests nearly free": Shape(noise_price=0.5),
    "Prices times 1,000": Shape(prices=1000),
}
FORMATS = dict.fromkeys(("Kept", "Kept, best fixed", "Spent on noise", "Used", "Used, least"), ".0%")


def one_seed(shape: Shape, seed: int) -> dict[str, float]:
    rng, training = np.random.default_rng(seed), Training(seed=seed)
    ingested = ingest(Source([shape.table(shape.patients, rng)]), shape.costs, {"interval": {"min": 1, "max": 6}})
    model = Model.fit(Fitted.fit(ingested.task, ingested.cohort, training), ingested.terms, ingested.cohort, training)
    front, budget = model.front, Budget(amount=120 * shape.prices)
    fresh, chosen = read_labelled(Source([shape.table(3000, rng)]), ingested.reading).cohort, choose(front, budget)
    ours, fixed, none = model.traces([chosen, best_fixed(front, chosen, budget), of_kind(front, "none")], fresh)
    kept = (1 - figures(trace, 1, 0.5).gap / figures(none, 1, 0.5).gap for trace in (ours, fixed))
    spend = ours.visits.tests.sum(axis=0) * [shape.costs[name] for name in ingested.task.tests]
    noise = [name not in ("test0", "test1") for name in ingested.task.tests]
    useful = [point for point in candidates(front) if point.cost]
    enough = of_kind(front, "none").quality * (1 - KEPT) + useful[-1].quality * KEPT
    costs = np.array(
        [p.cost for before, p in zip(useful[:1] + useful, useful, strict=False) if before.quality < enough]
    )
    steps = np.append(costs[:-1] / costs[1:], 1 - 1e-9)
    used = (1 - steps).sum() / -np.log(steps).sum(), steps.min()
    return dict(zip(FORMATS, (*kept, spend @ noise / max(spend.sum(), 1e-9), *used), strict=True))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    use_threads(1)
    rows = []
    for name in options.shapes:
        seeds = pd.DataFrame([one_seed(SHAPES[name], seed) for seed in options.seeds])
        rows.append((name, {**seeds.min(), "Spent on noise": seeds["Spent on noise"].max()}))
    show("Cohort", rows, FORMATS)


if __name__ == "__main__":
    main()
