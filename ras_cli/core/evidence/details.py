"""What a strategy orders, and how good its risks are. Nothing is returned on a small group of patients."""

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.evidence.bootstrap import Bootstrap, estimates
from ras_cli.core.evidence.figures import Alerts, Ratio
from ras_cli.core.pricing import Pricing
from ras_cli.core.trace import Trace, Visits
from ras_cli.spec.evaluation import BANDS, SMALLEST_GROUP, Benefit, Calibration, RiskBand, Usage


def usage(trace: Trace, pricing: Pricing, bootstrap: Bootstrap) -> dict[str, Usage | None]:
    """By test."""
    visits, found = trace.visits, dict[str, Usage | None]()
    for test, name in enumerate(pricing.catalogue.names):
        ordered = visits.tests[:, test]
        orders = ordered.sum() / len(trace)
        fresh = visits.fresh[ordered, test].mean() if orders else None
        small = 0 < bootstrap.patients(visits.history[ordered]) < SMALLEST_GROUP
        found[name] = None if small else Usage(orders=orders, spend=orders * pricing.prices[test], fresh=fresh)
    return found


def _one_visit_each(alerts: Alerts) -> Visits:
    """In one-visit diagnosis, all of a patient's orders as one visit, at the risk that they ended with."""
    trace, orders = alerts.trace, alerts.trace.visits
    tests = np.zeros((len(trace), orders.tests.shape[1]), dtype=bool)
    np.logical_or.at(tests, orders.history, orders.tests)
    at_once = np.zeros(len(trace))
    return Visits(alerts.owner, at_once, at_once, alerts.risk, tests, tests, trace.cost)


def bands(alerts: Alerts, names: tuple[str, ...], one_visit: bool, bootstrap: Bootstrap) -> dict[str, RiskBand | None]:
    """Waits and tests by the level of risk at which they were ordered."""
    visits = _one_visit_each(alerts) if one_visit else alerts.trace.visits
    threshold = np.broadcast_to(alerts.threshold, len(alerts.trace)).astype(np.float32)[visits.history]
    level = (visits.risk[:, None] >= threshold[:, None] * list(BANDS.values())).sum(axis=1) - 1

    def band(inside: NDArray[np.bool_]) -> RiskBand | None:
        if bootstrap.patients(visits.history[inside]) < SMALLEST_GROUP:
            return None
        waits = visits.wait[inside & (visits.wait > 0)]
        return RiskBand(
            share=inside.mean(),
            wait=float(np.median(waits)) if len(waits) else None,
            cost=visits.bill[inside].mean(),
            tests=dict(zip(names, visits.tests[inside].mean(axis=0), strict=True)),
        )

    return {name: band(level == position) for position, name in enumerate(BANDS)}


def gaps(trace: Trace, patients: int) -> tuple[float, ...]:
    """The mean gap in each tenth of the patients, or in fewer parts where a tenth would be a small group."""
    parts = min(10, patients // SMALLEST_GROUP)
    return tuple(part.mean() for part in np.array_split(np.sort(trace.gap), parts)) if parts else ()


def calibration(alerts: Alerts, bootstrap: Bootstrap) -> tuple[Calibration, ...]:
    """Bins hold equal sums of risk, not equal numbers of rows, which for a rare outcome would all lie near zero."""
    risks = np.sort(alerts.risk[alerts.labelled])
    if not len(risks):
        return ()
    bins = int(np.clip(bootstrap.patients(alerts.owner[alerts.positive]) // 6, 3, 10))
    expected = risks.cumsum(dtype=np.float64)
    edges = risks[np.searchsorted(expected, expected[-1] * np.arange(1, bins) / bins)]
    level = np.searchsorted(edges, alerts.risk, side="right")
    found = []
    for inside in (alerts.labelled & (level == position) for position in range(bins)):
        if bootstrap.patients(alerts.owner[inside]) >= SMALLEST_GROUP:
            rate = Ratio(alerts.count(inside & alerts.positive), alerts.count(inside))
            observed = bootstrap.widened(estimates({"rate": bootstrap.ratio(rate)})["rate"], rate)
            found.append(Calibration(predicted=alerts.risk[inside].mean(), observed=observed))
    return tuple(found)


def net_benefit(risk: NDArray[np.floating], positive: NDArray[np.bool_], at: float) -> float:
    """(TP - FP p / (1 - p)) / n for acting from the risk p up (Vickers and Elkin's decision curve)."""
    acted = risk >= at
    return float((acted & positive).sum() - (acted & ~positive).sum() * at / (1 - at)) / len(risk)


def benefit(chosen: Alerts, recorded: Alerts) -> tuple[Benefit, ...]:
    """The decision curve, up to well past the alert threshold."""
    positive = chosen.positive[chosen.labelled]
    if not positive.any():
        return ()
    ours, theirs, certain = chosen.risk[chosen.labelled], recorded.risk[chosen.labelled], np.ones(len(positive))
    end = np.clip(2 * max(np.mean(chosen.threshold), positive.mean()), 0.02, 0.9)
    return tuple(
        Benefit(
            risk=at,
            chosen=net_benefit(ours, positive, at),
            recorded=net_benefit(theirs, positive, at),
            everyone=net_benefit(certain, positive, at),
        )
        for at in np.linspace(0, end, 41)
    )
