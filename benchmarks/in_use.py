"""Train on 2,000 patients of the RAS paper's process, then follow 4,000 fresh ones by obeying `schedule`.

Nothing is replayed: a patient is measured at the very time ordered, and judged against the true probability.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.markdown import show
from ras_cli import Project
from ras_cli.core.cohort import offsets_of
from ras_cli.core.evidence.figures import timeliness
from ras_cli.core.evidence.ranking import auroc
from ras_cli.core.trace import Trace
from ras_cli.samples import paper
from ras_cli.steps.drafts import write_new

PRICES = np.array([1, 0.1, 1, 1])
BUDGETS = (3, 2, 1.5, None)
PROTOCOLS = list(product([("x2",), ("x1",), ("x1", "x2")], (0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.65, 1)))
FORMATS = {"Cost": ".2f", "d_0.5": ".3f", "Missed": ".1%", "False alerts": ".1%", "ROC": ".3f"}


class Clinic:
    """Fresh patients, and the truth about them at the times of the paper's records."""

    def __init__(self, project: Project, patients: int, rng: np.random.Generator) -> None:
        self._project, self._rng = project, rng
        self._patients, self._everyone = paper.Patients.draw(patients, rng), np.arange(patients)
        self.records = self._patients.records(rng).eval("patient = patient - 1")
        self.truth = paper.probability(self.records["x1"].to_numpy())

    def _visits(self, patient: NDArray[np.int64], time: NDArray[np.float64], tests: NDArray[np.bool_]) -> pd.DataFrame:
        results = np.where(tests, self._patients.measure(patient, time, self._rng), np.nan)
        return pd.DataFrame(results, columns=paper.COLUMNS).assign(patient=patient, time=time.round(6))

    def obey(self, budget: float | None) -> pd.DataFrame:
        """The visits of patients who start with no result, and come back whenever `schedule` says."""
        rows = self._visits(self._everyone, np.zeros(len(self._everyone)), np.zeros(len(paper.COLUMNS), bool))
        following = self._everyone
        while len(following):
            advice = self._project.schedule(rows[rows["patient"].isin(following)], budget=budget)
            advice = advice[advice["next_visit"].round(6) <= paper.TIMES[-1]]
            following = advice["patient"].to_numpy(int)
            tests = np.array([np.isin(paper.COLUMNS, named) for named in advice["tests"]]).reshape(-1, len(PRICES))
            rows = _merged(rows, self._visits(following, advice["next_visit"].to_numpy(), tests))
        return rows

    def keep_to(self, tests: tuple[str, ...], every: float) -> pd.DataFrame:
        """The visits of a fixed protocol."""
        times = np.arange(0, paper.TIMES[-1] + 1e-9, every)
        patient, time = self._everyone.repeat(len(times)), np.tile(times, len(self._everyone))
        return self._visits(patient, time, np.isin(paper.COLUMNS, tests))

    def judge(self, visits: pd.DataFrame) -> dict[str, float]:
        """`predict` is asked for the risk at each recorded time, from the visits made by then."""
        asked = self.records[["patient", "time"]]
        answers = self._project.predict(_merged(visits, asked)).astype({"patient": int}).round({"time": 6})
        risk, labels = asked.merge(answers, how="left")["risk"].to_numpy(), self.records["outcome"].to_numpy()
        offsets = offsets_of(np.full(len(self._everyone), len(paper.TIMES)))
        alerts = timeliness(
            Trace(offsets, asked["time"].to_numpy(), labels, *map(_both, (risk, self.truth)), None), 1, 0.5
        )
        cost = visits[paper.COLUMNS].notna().sum() @ PRICES / len(self._everyone)
        return dict(
            zip(
                FORMATS, (cost, alerts.delay, alerts.missed, alerts.false_alerts, auroc(risk, labels == 1)), strict=True
            )
        )


def _merged(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([earlier, later]).groupby(["patient", "time"], as_index=False).first()


def _both(risk: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.column_stack([1 - risk, risk])


def one_seed(seed: int, patients: int, protocols: bool) -> Iterator[tuple[str, dict[str, float]]]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_new(folder, paper.generate(seed).files())
        project = Project(folder / "paper.ras", threads=1)
        project.ingest(folder / "paper.csv", folder / "costs.yaml", folder / "study.yaml", seed=seed)
        project.train_predictor(seed=seed)
        project.train_policy(seed=seed)
        clinic = Clinic(project, patients, np.random.default_rng([seed, 1]))
        yield "The true probability", {"ROC": auroc(clinic.truth, clinic.records["outcome"].to_numpy() == 1)}
        for budget in BUDGETS:
            yield f"ras, {f'budget {budget:g}' if budget else 'no budget'}", clinic.judge(clinic.obey(budget))
        for tests, every in PROTOCOLS if protocols else ():
            yield f"{' + '.join(tests)} every {every:g}", clinic.judge(clinic.keep_to(tests, every))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--patients", type=int, default=4000)
    parser.add_argument("--only-ras", action="store_true", help="leave out the fixed protocols")
    options = parser.parse_args()
    rows = [row for seed in options.seeds for row in one_seed(seed, options.patients, not options.only_ras)]
    show("Strategy", rows, FORMATS)


if __name__ == "__main__":
    main()
