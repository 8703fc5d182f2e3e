"""From replayed strategies to the figures that are stored and drawn."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort
from ras_cli.core.evidence import details, groups
from ras_cli.core.evidence.bootstrap import Bootstrap, Draws, estimates
from ras_cli.core.evidence.figures import Alerts
from ras_cli.core.evidence.ranking import quotient
from ras_cli.core.evidence.runs import Run
from ras_cli.core.pricing import Pricing
from ras_cli.spec.evaluation import Assessment, Result, Role
from ras_cli.spec.task import Task, Terms

_AGAINST_LABELS = ("sensitivity", "specificity", "ppv", "npv")
_AGAINST_REFERENCE = ("missed", "false_alerts")
_DETAILED: tuple[Role, ...] = ("chosen", "fixed", "recorded")


def assess(
    runs: Iterable[Run], cohort: Cohort, time_only: NDArray[np.float64], task: Task, terms: Terms, seed: int
) -> Assessment:
    """`runs` are on this cohort, and only three of their traces are kept. `time_only` is a risk by row."""
    bootstrap = Bootstrap(groups.patient_numbers(cohort), seed)
    one_visit = task.timing is None
    scored: list[tuple[Result, dict[str, Draws]]] = []
    kept: dict[Role, Alerts] = {}
    for run in runs:
        draws = bootstrap.figures(run.alerts)
        if one_visit:
            del draws["delay"]
        scored.append((_result(run, draws, bootstrap), draws))
        if run.role in _DETAILED:
            kept[run.role] = run.alerts

    chosen, recorded, pricing = kept["chosen"], kept["recorded"], Pricing(task, terms)
    ours = next(draws for result, draws in scored if result.role == "chosen")
    patients = int(bootstrap.patient.max()) + 1
    clock = {} if one_visit else estimates(bootstrap.areas(chosen, time_only, chosen.labelled))
    return Assessment(
        patients=patients,
        flow=groups.flow(cohort, task.target.alert),
        threshold=float(np.mean(chosen.threshold)),
        results=tuple(_compared(result, ours, draws) for result, draws in scored),
        usage={role: details.usage(alerts.trace, pricing, bootstrap) for role, alerts in kept.items()},
        bands=details.bands(chosen, pricing.catalogue.names, one_visit, bootstrap),
        gaps={role: details.gaps(alerts.trace, patients) for role, alerts in kept.items() if role != "recorded"},
        calibration=details.calibration(chosen, bootstrap),
        benefit=details.benefit(chosen, recorded),
        subgroups={name: groups.subgroups(chosen, recorded, by, bootstrap) for name, by in cohort.subgroups.items()},
        periods=() if one_visit else groups.periods(chosen, recorded, time_only, bootstrap),
        time_only=clock.get("auroc"),
    )


def _result(run: Run, draws: dict[str, Draws], bootstrap: Bootstrap) -> Result:
    found = estimates(draws)
    # Recorded care is the reference, so that it misses nothing is a definition and not an estimate.
    shares = _AGAINST_LABELS if run.kind == "recorded" else _AGAINST_LABELS + _AGAINST_REFERENCE
    found |= {name: bootstrap.widened(found[name], run.alerts.ratios[name]) for name in shares if name in found}
    return Result(name=run.name, kind=run.kind, role=run.role, figures=found)


def _compared(result: Result, ours: dict[str, Draws], theirs: dict[str, Draws]) -> Result:
    if result.role in (None, "chosen"):
        return result
    differences = {name: ours[name] - theirs[name] for name in ours}
    differences["saving"] = 1 - quotient(ours["cost"], theirs["cost"])
    return result.model_copy(update={"differences": estimates(differences)})
