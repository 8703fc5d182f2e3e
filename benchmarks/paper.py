"""The RAS paper's tables with ours beside them, under the paper's definitions and under ours.

With no file: Table 2 and Figure 3, on the paper's process and 4,000 fresh patients. With an ADNIMERGE file: Table 3, on
its test split.
"""

from argparse import ArgumentParser
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from ruamel.yaml import YAML

from benchmarks.markdown import show
from benchmarks.paper_methods import Method, methods
from ras_cli.core.cohort import UNLABELLED, Cohort, Split
from ras_cli.core.evidence.figures import figures, timeliness
from ras_cli.core.evidence.ranking import auroc, average_precision
from ras_cli.core.trace import Trace
from ras_cli.samples import adni, paper
from ras_cli.steps.machine import use_threads
from ras_cli.tables.feed import read_labelled
from ras_cli.tables.ingest import ingest
from ras_cli.tables.source import Source

LAMBDA = 300
TABLE_2 = {
    "FO": (0.680, 0.655, 31.000, 0.502, 0.349, 0.285),
    "ASAC": (0.605, 0.559, 0.460, 1.099, 1.066, 1.052),
    "AS": (0.671, 0.614, 4.501, 0.577, 0.522, 0.479),
    "NLL": (0.636, 0.588, 2.968, 0.993, 0.974, 0.975),
    "RAS": (0.680, 0.647, 6.077, 0.325, 0.264, 0.246),
}
TABLE_3 = {
    "FO": (0.747, 0.577, 26.865, 0.141, 0.510, 0.591),
    "ASAC": (0.521, 0.352, 0.043, 0.527, 3.008, 3.581),
    "AS": (0.704, 0.519, 3.566, 1.326, 2.314, 2.357),
    "NLL": (0.697, 0.512, 3.986, 1.040, 2.176, 2.739),
    "RAS": (0.730, 0.560, 8.614, 0.820, 1.370, 1.192),
}
"""As published: ROC, PRC, cost and three delays."""
_AREAS = {"ROC": auroc, "PRC": average_precision}


@dataclass(frozen=True)
class Trial:
    """One seed's methods, and the patients who judge them."""

    methods: dict[str, Method]
    cohort: Cohort
    truth: NDArray[np.float32] | None
    """(rows, classes) the true probabilities, where they are known."""
    thresholds: tuple[float, float, float]
    horizon: float
    """Where the paper's grid of times ends."""
    unit: float = 1
    """Of the delays printed."""

    @property
    def columns(self) -> list[str]:
        return ["ROC", "PRC", "Cost", *(f"d_{threshold}" for threshold in self.thresholds)]

    def against_truth(self, trace: Trace) -> Trace:
        return trace if self.truth is None else replace(trace, reference=self.truth)

    def ours(self, method: Method) -> dict[str, float]:
        trace, alert = method.on(self.cohort).trace, method.model.fitted.task.target.alert
        found = figures(self.against_truth(trace), alert, 0.5)
        delays = (timeliness(self.against_truth(trace), alert, each).delay / self.unit for each in self.thresholds)
        row = dict(zip(self.columns, (found.auroc, found.auprc, found.cost, *delays), strict=True))
        return row | {"Missed": found.missed, "False alerts": found.false_alerts}

    def theirs(self, method: Method) -> dict[str, float]:
        """Interpolated replay; a risk held from each visit to the next; ROC and PRC as means over the classes; delays
        on a grid of 200 times, at whose end a missed alert counts."""
        rollout, alert = method.on(self.cohort, "interpolated"), method.model.fitted.task.target.alert
        trace, steps, grid = self.against_truth(rollout.trace), rollout.steps, np.linspace(0, self.horizon, 200)
        risk = _on_grid(grid, steps.now, steps.probabilities[:, alert], np.flatnonzero(rollout.last) + 1, linear=False)
        reference = _on_grid(grid, trace.time, trace.reference[:, alert], trace.offsets[1:], self.truth is not None)
        delays = []
        for threshold in self.thresholds:
            first, due = (np.where(each >= threshold, grid, self.horizon).min(axis=1) for each in (risk, reference))
            delays.append(np.abs(first - due)[reference.max(axis=1) >= threshold].mean() / self.unit)
        held = self.areas(steps.probabilities[rollout.read_from])
        return held | dict(zip(self.columns[2:], (trace.cost.mean(), *delays), strict=True))

    def areas(self, probabilities: NDArray[np.float32]) -> dict[str, float]:
        labels, known = self.cohort.labels, self.cohort.labels != UNLABELLED
        classes = [(risk[known], labels[known] == k) for k, risk in enumerate(probabilities.T)]
        return {name: np.mean([area(*each) for each in classes]) for name, area in _AREAS.items()}

    def front(self, name: str) -> list[Trace]:
        return list(self.methods[name].model.traces(self.methods[name].front, self.cohort))


def _on_grid(grid: NDArray, time: NDArray, risk: NDArray, ends: NDArray[np.int64], linear: bool) -> NDArray:
    """(patients, grid) from each patient's run of times and risks."""
    runs = zip(np.split(time, ends[:-1]), np.split(risk, ends[:-1]), strict=True)
    return np.array([np.interp(grid, t, r) if linear else r[np.searchsorted(t, grid, "right") - 1] for t, r in runs])


def synthetic(budget: float, seed: int) -> Trial:
    sample, fresh, read = paper.generate(seed), paper.generate(1000 + seed, 4000).table, YAML(typ="safe").load
    ingested = ingest(Source([sample.table]), read(sample.costs), read(sample.study), seed=seed)
    cohort, truth = read_labelled(Source([fresh]), ingested.reading).cohort, paper.probability(fresh["x1"].to_numpy())
    return Trial(methods(ingested, budget, seed), cohort, np.column_stack([1 - truth, truth]), (0.3, 0.5, 0.7), 3)


def adnimerge(file: Path, budget: float, seed: int) -> Trial:
    ingested = ingest(Source([file]), YAML(typ="safe").load(adni.COSTS), seed=seed)
    test, horizon, year = ingested.cohort.part(Split.TEST), ingested.cohort.follow_up.max(), ingested.task.timing.year
    return Trial(methods(ingested, budget, seed), test, None, (0.1, 0.3, 0.5), horizon, year)


def show_tables(trials: list[Trial], published: dict[str, tuple[float, ...]]) -> None:
    columns = trials[0].columns
    formats = dict.fromkeys(columns, ".3f") | {"Cost": ".2f"}
    rows = [(f"{name}, as published", dict(zip(columns, row, strict=True))) for name, row in published.items()]
    rows += [("The true probability", trial.areas(trial.truth)) for trial in trials if trial.truth is not None]
    show("The paper's definitions", rows + [(n, t.theirs(m)) for t in trials for n, m in t.methods.items()], formats)
    rows = [(name, trial.ours(method)) for trial in trials for name, method in trial.methods.items()]
    show("Our definitions", rows, formats | {"Missed": ".1%", "False alerts": ".1%"})


def show_tail(trials: list[Trial], costs: tuple[float, ...] = (0.5, 1, 1.5, 2)) -> None:
    """The gap and its tail at equal cost, read off each method's front. A cost that it does not reach is left empty."""
    rows = []
    for trial, name in ((trial, name) for trial in trials for name in ("Risk-neutral", "Pure tail", "ras")):
        front = sorted((figures(trace, 1, 0.5) for trace in trial.front(name)), key=lambda point: point.cost)
        row = {}
        for figure in ("cvar", "gap"):
            logs = np.interp(
                costs, [p.cost for p in front], np.log([getattr(p, figure) for p in front]), np.nan, np.nan
            )
            row |= {f"{figure} at {cost:g}": 1000 * np.exp(log) for cost, log in zip(costs, logs, strict=True)}
        rows.append((name, row))
    show("In thousandths", rows, dict.fromkeys(row, ".2f"))


def draw(trial: Trial, path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    front, tail = figure.subplots(1, 2)
    for number, (name, method) in enumerate(trial.methods.items()):
        traces, colour = trial.front(name) or [method.on(trial.cohort).trace], f"C{number}"
        points = sorted((t.cost.mean(), timeliness(trial.against_truth(t), 1, 0.5).delay) for t in traces)
        front.plot(*np.transpose(points), "o-", color=colour, markersize=3, linewidth=1 + (name == "ras"), label=name)
        if name in ("AS", "Risk-neutral", "Pure tail", "ras"):
            trace = method.on(trial.cohort).trace
            deficiency = np.sort(trace.cost + LAMBDA * trace.gap)
            label = f"{name}: 90th percentile {np.quantile(deficiency, 0.9):.1f}"
            tail.plot(deficiency, np.linspace(1, 0, len(deficiency), endpoint=False), color=colour, label=label)
    front.set(title="(a) The front", xscale="log", xlabel="Cost", ylabel="Delay at 0.5")
    tail.set(title="(b) Deficiency", yscale="log", xlabel=f"Cost + {LAMBDA} * gap", ylabel="Share of patients above")
    for axes in (front, tail):
        axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", help="an ADNIMERGE table")
    parser.add_argument("--budget", type=float, help="per patient; by default 3, or 8 with a file")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--figure", type=Path, default=Path("figure3.png"), help="where to draw the first seed")
    options = parser.parse_args()
    use_threads(1)
    if options.file:
        print(f"The published rows are on ADNI, and the others on {options.file.name}. Delays are in years.")
        show_tables([adnimerge(options.file, options.budget or 8, seed) for seed in options.seeds], TABLE_3)
    else:
        trials = [synthetic(options.budget or 3, seed) for seed in options.seeds]
        show_tables(trials, TABLE_2)
        show_tail(trials)
        draw(trials[0], options.figure)


if __name__ == "__main__":
    main()
