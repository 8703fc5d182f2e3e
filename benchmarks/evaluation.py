"""How long `ras evaluate` takes with its report, and whether the bound on missed alerts covers the truth.

python -m benchmarks.evaluation time --data DIR [--projects DIR] [--cohorts pbc sepsis]
python -m benchmarks.evaluation coverage
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import best_of, measure, ras

LIMITS = {"pbc": 10, "sepsis": 60, "ferritin": 10}
"""Seconds."""
POPULATION = 40_000
DRAWS = 2_000


def time_evaluate(data: Path, projects: Path, cohorts: list[str]) -> bool:
    """A project that is already in `projects` is not trained again. Returns whether every limit was kept."""
    kept = True
    for name in cohorts:
        folder, project = data / name, projects / f"{name}.ras"
        if not project.exists():
            settings = "--costs", folder / "costs.yaml", "--study", folder / "study.yaml"
            measure(ras("run", next(folder.glob(f"{name}.*")), *settings, "-p", project))
        usage = best_of(2, ras("evaluate", "-p", project))
        kept &= usage.wall < LIMITS[name]
        print(f"{name:10}{usage.stdout.count(chr(10)) - 1:4} strategies {usage}   limit {LIMITS[name]} s")
    return kept


def coverage() -> None:
    """Train on the paper's process, and take fresh patients as the population whose true shares are known.

    Each draw from it gives the patients who certify a strategy, and others on whom its bound is then reported.
    """
    from ras_cli import Project
    from ras_cli.core.cohort import Split
    from ras_cli.core.evidence.bound import Misses
    from ras_cli.core.evidence.certify import last_certified, safest_first
    from ras_cli.core.evidence.runs import replayed
    from ras_cli.samples import paper
    from ras_cli.steps.drafts import write_new
    from ras_cli.store.folder import Folder
    from ras_cli.tables.feed import read_labelled
    from ras_cli.tables.source import Source

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_new(folder, paper.generate().files())
        Project(folder / "paper.ras").run(folder / "paper.csv", folder / "costs.yaml", folder / "study.yaml")
        generation = Folder(folder / "paper.ras").read(cohort=True)
    model = generation.model()
    population = read_labelled(Source([paper.generate(1, POPULATION).table]), generation.reading).cohort
    order = safest_first(model, generation.cohort().part(Split.TRAIN))
    ratios = [run.alerts.timing()["missed"] for run in replayed(model, [(None, p) for p in order], population, 0)]
    truth, missed, alerts = [r.value for r in ratios], np.array([r.part for r in ratios]), ratios[0].whole

    def drawn(patients: int, rng: np.random.Generator) -> list[Misses]:
        some = rng.integers(len(population), size=patients)
        return [Misses(count, alerts[some].sum()) for count in missed[:, some].sum(axis=1)]

    print(f"{len(order)} strategies that truly miss {min(truth):.1%} to {max(truth):.1%}; {DRAWS:,} draws a row")
    print("patients  limit  certified  wrongly  bound covers")
    for patients, limit in ((400, 0.2), (400, 0.3), (2000, 0.1), (2000, 0.2), (10_000, 0.05), (10_000, 0.1)):
        rng, outcomes = np.random.default_rng(0), []
        for _ in range(DRAWS):
            point = last_certified(enumerate(drawn(patients, rng)), limit)
            reported = point or 0  # with no certificate, the bound of the safest
            covers = drawn(patients, rng)[reported].bound >= truth[reported]
            outcomes.append((point is not None, point is not None and truth[point] > limit, covers))
        certified, wrongly, covered = np.mean(outcomes, axis=0)
        print(f"{patients:8,} {limit:6.0%} {certified:10.1%} {wrongly:8.1%} {covered:13.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["time", "coverage"])
    parser.add_argument("--data", type=Path, help="the folder of public cohorts")
    parser.add_argument("--projects", type=Path, help="where trained projects are kept between runs")
    parser.add_argument("--cohorts", nargs="+", choices=LIMITS, default=list(LIMITS))
    arguments = parser.parse_args()
    if arguments.what == "coverage":
        coverage()
    elif arguments.data is None:
        parser.error("time needs --data")
    else:
        with TemporaryDirectory() as scratch:
            kept = time_evaluate(arguments.data, arguments.projects or Path(scratch), arguments.cohorts)
        raise SystemExit(not kept)


if __name__ == "__main__":
    main()
