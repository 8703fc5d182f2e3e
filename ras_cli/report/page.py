"""The report as one HTML file that needs no network."""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from ras_cli.report import words
from ras_cli.report.charts import COLOURS, charts
from ras_cli.report.verdict import verdict
from ras_cli.spec.evaluation import BANDS, SMALLEST_GROUP, Evaluation


def page(evaluation: Evaluation) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=words.number, percent=words.percent, listed=words.listed, count="{:,}".format)
    environment.globals.update(
        evaluation=evaluation,
        setting=evaluation.setting,
        main=evaluation.main,
        verdict=verdict(evaluation),
        charts=charts(evaluation),
        words=words.Words(evaluation),
        colours=COLOURS,
        absent=words.ABSENT,
        band_starts=BANDS,
        smallest=SMALLEST_GROUP,
        version=version("ras-cli"),
    )
    return environment.get_template("page.html").render()
