"""The page's charts, as inline SVG.

No user's text enters a chart: names, units and legends are in the page around it. So nothing can be read as markup or
mathtext, and no script needs a font that matplotlib lacks.
"""

import io
import math
from collections.abc import Sequence
from html import escape

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ras_cli.report.words import Words, number
from ras_cli.spec.evaluation import Assessment, Evaluation, Result

COLOURS = {
    "chosen": "#c2410c",
    "policy": "#0b6aa2",
    "fixed": "#8a939e",
    "recorded": "#111827",
    "own": "#7e22ce",
    "plain": "#5b6470",
}
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ras",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebee",
    "xtick.color": "#4b5563",
    "ytick.color": "#4b5563",
}
_FRONT_LABELS = {
    "gap": "Gap to the full record (lower is better)",
    "auroc": "AUROC (higher is better)",
    "f1": "F1 (higher is better)",
    "ppv": "Alerts that are right (higher is better)",
}


def charts(evaluation: Evaluation) -> dict[str, Markup]:
    """By name. A chart with nothing to show is absent."""
    words, main = Words(evaluation), evaluation.main
    quality = "gap" if not words.one_visit else "ppv" if words.setting.task.target.sensitivity else "f1"
    with style.context(["default", _STYLE]):
        drawn = {
            "front": _front(evaluation.held_out, quality, words),
            "front_auroc": _front(evaluation.held_out, "auroc", words),
            "gaps": _gaps(main),
            "calibration": _calibration(main),
            "benefit": _benefit(main),
        }
        return {name: _svg(axes, name) for name, axes in drawn.items() if axes}


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(4.7, 3.4)).add_axes((0.15, 0.15, 0.81, 0.81))
    axes.set(xlabel=x, ylabel=y)
    return axes


def _svg(axes: Axes, name: str) -> Markup:
    """Without the XML prologue and the fixed size, and with ids that no other chart of the page has."""
    figure, text = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    body = text.getvalue().split("<svg", 1)[1].split(">", 1)[1]
    for reference in (' id="', 'href="#', "url(#"):
        body = body.replace(reference, f"{reference}{name}-")
    width, height = figure.get_size_inches() * 72
    label = escape(f"{axes.get_ylabel()} against {axes.get_xlabel().lower()}")
    return Markup(f'<svg viewBox="0 0 {width:g} {height:g}" role="img" aria-label="{label}">{body}')


def _front(assessment: Assessment, figure: str, words: Words) -> Axes | None:
    results = [result for result in assessment.results if figure in result.figures]
    unit = assessment.untested_gap if figure == "gap" else 1
    if not results or not unit:
        return None
    axes = _axes(f"Cost per {words.unit}", _FRONT_LABELS[figure])

    def places(some: Sequence[Result]) -> tuple[list[float], list[float]]:
        some = sorted(some, key=lambda result: result.figures["cost"].value)
        return [r.figures["cost"].value for r in some], [r.figures[figure].value / unit for r in some]

    for kind, marker in (("fixed", "s"), ("policy", "o")):
        line = [result for result in results if result.kind == kind and result.role != "own"]
        axes.plot(*places(line), marker=marker, markersize=3.5, linewidth=1.2, color=COLOURS[kind])
    for kind, marker, colour in (("none", "v", "plain"), ("full", "^", "plain"), ("recorded", "D", "recorded")):
        axes.plot(*places([r for r in results if r.kind == kind]), marker, color=COLOURS[colour], clip_on=False)
    for count, own in enumerate((result for result in assessment.results if result.role == "own"), 1):
        if own in results:
            (x,), (y,) = places([own])
            axes.plot(x, y, "P", markersize=8, color=COLOURS["own"])
            axes.annotate(str(count), (x, y), xytext=(5, 4), textcoords="offset points", color=COLOURS["own"])
    for chosen in (result.figures for result in results if result.role == "chosen"):
        cost, estimate = chosen["cost"].value, chosen[figure]
        axes.vlines(cost, estimate.low / unit, estimate.high / unit, color=COLOURS["chosen"], linewidth=1)
        axes.plot(cost, estimate.value / unit, "*", markersize=15, color=COLOURS["chosen"], mec="white", clip_on=False)
    _cost_axis(axes, places(results)[0], assessment.figures("chosen")["cost"].value)
    if figure in ("gap", "ppv"):
        axes.yaxis.set_major_formatter(_percent_tick)
    return axes


def _cost_axis(axes: Axes, costs: list[float], chosen: float) -> None:
    """Logarithmic where the dearest strategy would squeeze most of the others against zero."""
    paid = [cost for cost in costs if cost > 0]
    if paid and paid[-1] > 8 * max(chosen, paid[len(paid) // 2]):
        axes.set_xscale("symlog", linthresh=10 ** math.ceil(math.log10(paid[len(paid) // 10]) - 0.5), linscale=0.5)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(f"{axes.get_xlabel()} (log scale)")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(lambda value, _: number(value))


def _gaps(assessment: Assessment) -> Axes | None:
    unit, parts = assessment.untested_gap, len(assessment.gaps["chosen"])
    if parts < 2 or not unit:
        return None
    axes = _axes("Patients, from the best served to the worst", "Gap to the full record")
    width = 0.84 / parts / len(assessment.gaps)
    for place, role in enumerate(sorted(assessment.gaps)):
        starts = [(part + 0.08) / parts + place * width for part in range(parts)]
        axes.bar(starts, [gap / unit for gap in assessment.gaps[role]], width, align="edge", color=COLOURS[role])
    axes.set_xlim(0, 1)
    axes.grid(visible=False, axis="x")
    return _in_percent(axes)


def _calibration(assessment: Assessment) -> Axes | None:
    if not assessment.calibration:
        return None
    axes = _axes("Predicted risk", "Share with the outcome")
    predicted, observed = [c.predicted for c in assessment.calibration], [c.observed for c in assessment.calibration]
    top = min(1, 1.08 * max(*predicted, *(share.high for share in observed)))
    axes.plot([0, top], [0, top], "--", linewidth=1, color=COLOURS["fixed"])
    axes.vlines(predicted, [s.low for s in observed], [s.high for s in observed], color=COLOURS["chosen"], linewidth=1)
    axes.plot(predicted, [share.value for share in observed], "o", color=COLOURS["chosen"], clip_on=False)
    axes.set(xlim=(0, top), ylim=(0, top))
    return _in_percent(axes)


def _benefit(assessment: Assessment) -> Axes | None:
    curve = assessment.benefit
    if not curve:
        return None
    axes = _axes("Risk from which the clinic would act", "Net benefit, in true alerts per 100")
    risks, top = [point.risk for point in curve], 100 * curve[0].everyone
    axes.axhline(0, linewidth=1, color=COLOURS["plain"])
    axes.axvline(assessment.threshold, linestyle=":", linewidth=1, color=COLOURS["chosen"])
    axes.plot(risks, [100 * point.everyone for point in curve], "--", linewidth=1, color=COLOURS["fixed"])
    axes.plot(risks, [100 * point.recorded for point in curve], linewidth=1.2, color=COLOURS["recorded"])
    axes.plot(risks, [100 * point.chosen for point in curve], linewidth=2.2, color=COLOURS["chosen"])
    axes.set(xlim=(0, risks[-1]), ylim=(-0.15 * top, 1.05 * top))
    axes.xaxis.set_major_formatter(_percent_tick)
    return axes


def _in_percent(axes: Axes) -> Axes:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_percent_tick)
    return axes


def _percent_tick(share: float, _position: float) -> str:
    return f"{number(100 * share)}%"
