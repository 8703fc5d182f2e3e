"""The list of commands. Each imports its step only when it runs, which keeps `ras --help` quick."""

from typing import Annotated

import typer

from ras_cli import __version__
from ras_cli.cli.evaluate import evaluate
from ras_cli.cli.prepare import ingest, init, sample
from ras_cli.cli.score import predict, schedule
from ras_cli.cli.show import show
from ras_cli.cli.status import status
from ras_cli.cli.train import run, train_policy, train_predictor

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"ras {__version__}")
        raise typer.Exit


@app.callback()
def ras(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Learn when each patient should come back and which tests to do. The advice is for clinicians to review.

    Example: ras sample adni && ras run adni.csv --costs costs.yaml
    """


for command in (sample, init, ingest, train_predictor, train_policy, evaluate, run, schedule, predict, show, status):
    app.command()(command)
