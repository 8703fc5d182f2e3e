"""A stored evaluation: all that the report draws. It holds no patient's id or row, and nothing on a small group."""

from typing import Literal

from pydantic import ConfigDict

from ras_cli.spec.base import Spec
from ras_cli.spec.clock import Clock
from ras_cli.spec.errors import UsageError
from ras_cli.spec.front import Kind, Point
from ras_cli.spec.study import Outcome
from ras_cli.spec.task import Task, Terms
from ras_cli.spec.training import Training

CONFIDENCE = 0.95
MOST_FOLDS = 50
SMALLEST_GROUP = 11
"""Nothing is shown of a group with fewer patients."""

BANDS = {"very low": 0.0, "low": 0.25, "raised": 0.5, "alert": 1.0}
"""Where each level of risk starts, as a multiple of the alert threshold."""

Role = Literal["chosen", "recorded", "fixed", "own", "full", "none"]
"""Why a strategy is singled out. `fixed` is the best fixed protocol for the money, and `own` one of the clinic's."""


def check_folds(folds: int | None) -> None:
    if folds is not None and not 2 <= folds <= MOST_FOLDS:
        raise UsageError(f"--folds is from 2 to {MOST_FOLDS}.")


class Estimate(Spec):
    """A figure with its 95 % interval over patients."""

    value: float
    low: float
    high: float


Estimates = dict[str, Estimate]
"""By the figure's name. One that is undefined, or rests on a small group, is absent."""


class Result(Spec):
    """One strategy."""

    name: str
    kind: Kind
    role: Role | None
    figures: Estimates
    differences: Estimates = {}
    """Of one with a role: the chosen strategy minus this one, paired by patient. `saving` is the share of this
    one's cost that the chosen strategy does not spend."""


class Bound(Spec):
    """An exact one-sided 95 % bound on missed alerts."""

    patients: int
    """Those with a reference alert who played no part in training or in the choice."""
    upper: float


class Usage(Spec):
    """One strategy's use of one test, as means per patient."""

    orders: float
    spend: float
    fresh: float | None
    """The share of the orders that the record answered with a result not given before."""


class RiskBand(Spec):
    """The chosen strategy's visits at one level of risk."""

    share: float
    """Of all visits."""
    wait: float | None
    """The median."""
    cost: float
    tests: dict[str, float]
    """The share of these visits at which each test is done."""


class Calibration(Spec):
    """Rows of like risk."""

    predicted: float
    observed: Estimate


class Benefit(Spec):
    """Net benefit, in true alerts per row, when acting from this risk up."""

    risk: float
    chosen: float
    recorded: float
    everyone: float


class Group(Spec):
    """Some of the patients, or some of their rows."""

    patients: int
    """Rounded down to a multiple of five, so that a hidden group cannot be counted by subtraction."""
    figures: Estimates


class Period(Group):
    """The rows from one time since the first row until the next period's."""

    start: float


class Subgroups(Spec):
    """The chosen strategy by the values of one column."""

    groups: dict[str, Group]
    hidden: int
    """How many values are not shown."""


class Flow(Spec):
    """The patients of one split. A count of patients, or of their rows, is None for a small group."""

    patients: int | None
    histories: int | None = None
    rows: int | None = None
    labelled_rows: int | None = None
    positive_rows: int | None = None
    positive_patients: int | None = None
    follow_up: float | None = None
    """The median."""


class Assessment(Spec):
    """Strategies on patients whom their model was not fitted to, and the chosen one in detail."""

    patients: int
    flow: Flow
    threshold: float
    """The chosen strategy's; over folds, the mean."""
    results: tuple[Result, ...]
    usage: dict[Role, dict[str, Usage | None]]
    """By test. None: ordered for a small group only."""
    bands: dict[str, RiskBand | None]
    """By level of risk, rising. None: a small group or nobody."""
    gaps: dict[Role, tuple[float, ...]]
    """The mean gap in equal parts of the patients, from the best served to the worst."""
    calibration: tuple[Calibration, ...]
    benefit: tuple[Benefit, ...]
    subgroups: dict[str, Subgroups]
    periods: tuple[Period, ...]
    """Figures: `rate` of positive rows, and the AUROC of `chosen`, `recorded` and `time_only`."""
    time_only: Estimate | None
    """The AUROC of a model that knows only how long a patient has been followed."""

    def compared(self, *roles: Role) -> list[Result]:
        """Those with these roles, in that order. The chosen strategy has no second role."""
        return [result for role in roles for result in self.results if result.role == role]

    def figures(self, role: Literal["chosen", "recorded", "none"]) -> Estimates:
        """Of a strategy that every assessment has, under this role or as the chosen one."""
        return self.compared(role, "chosen")[0].figures

    @property
    def untested_gap(self) -> float:
        """The mean gap with no tests. The report gives gaps as shares of it."""
        return self.figures("none")["gap"].value


class Setting(Spec):
    """What was evaluated."""

    task: Task
    terms: Terms
    unless: dict[str, str]
    """By test, the column that forbids it."""
    clock: Clock | None
    training: Training
    outcome: Outcome
    episodes: bool
    """Whether stays are followed one by one, which makes means per stay."""
    chosen: Point
    budget: str | None
    """As typed."""
    max_missed: float | None
    flow: dict[str, Flow]
    trained_on: int | None
    """Of another cohort: how many of its patients were among the training and validation patients."""


class Evaluation(Spec):
    setting: Setting
    held_out: Assessment
    """Every strategy of the stored model, on the test split or on another cohort."""
    bound: Bound
    folds: int | None = None
    pooled: Assessment | None = None
    """All patients, each under the model and the choice of the fold that left them out."""

    @property
    def main(self) -> Assessment:
        """The one with the most patients behind it."""
        return self.pooled or self.held_out


class EvaluationRow(Spec):
    """A row of `ras evaluate`. The ends of each figure's interval follow, as `<figure>_low` and `<figure>_high`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float | None]

    strategy: str
    kind: Kind
    chosen: bool
    cost: float
    visits: float
    gap: float
    cvar: float
    auroc: float | None
    auprc: float | None
    f1: float | None
    sensitivity: float | None
    ppv: float | None
    delay: float | None
    missed: float | None
    false_alerts: float | None
