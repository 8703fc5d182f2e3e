"""The commands that train."""

from typing import Annotated

from typer import Option

from ras_cli.cli import options
from ras_cli.cli.destination import Destination
from ras_cli.cli.evaluate import present
from ras_cli.cli.terminal import progress_bar, say
from ras_cli.steps.machine import use_threads

Alpha = Annotated[
    float | None,
    Option(metavar="SHARE", help="The share of worst-served patients to weight more; 1 is risk-neutral. Default: 0.1."),
]
Classifier = Annotated[
    str | None,
    Option(metavar="KIND", help="One-visit diagnosis: network, trees or blend. Default: the best on validation."),
]
Mode = Annotated[
    str | None,
    Option(metavar="KIND", help="One-visit diagnosis: pretrained or end-to-end. Default: the best on validation."),
]


def train_predictor(
    project: options.ProjectDir = None,
    classifier: Classifier = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    quiet: options.Quiet = False,
) -> None:
    """Fit the outcome predictor.

    Example: ras train-predictor -p adni.ras --seed 1
    """
    use_threads(threads)
    from ras_cli.cli.summaries import next_step, predictor
    from ras_cli.steps import train
    from ras_cli.store.folder import Folder

    folder = Folder(options.project_path(project))
    with progress_bar(quiet) as progress:
        generation = train.train_predictor(
            folder, train.settings(seed=seed, device=device, classifier=classifier), progress
        )
    say(*predictor(generation, device), next_step(folder, generation), quiet=quiet)


def train_policy(
    project: options.ProjectDir = None,
    budget: options.Budget = None,
    max_missed: options.MaxMissed = None,
    alpha: Alpha = None,
    mode: Mode = None,
    seed: Annotated[int | None, options.SEED] = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    quiet: options.Quiet = False,
) -> None:
    """Learn the cost/quality front, and choose a point of it.

    A front that is up to date is kept, unless --alpha, --mode or --seed ask for another.

    Example: ras train-policy --budget 2/year
    """
    use_threads(threads)
    from ras_cli.cli.summaries import choice, front, next_step
    from ras_cli.steps import train
    from ras_cli.steps.choice import Goal
    from ras_cli.store.folder import Folder

    goal, training = Goal(budget, max_missed), train.settings(seed=seed, device=device, alpha=alpha, mode=mode)
    folder = Folder(options.project_path(project))
    with progress_bar(quiet) as progress:
        trained = train.train_policy(folder, goal, training, progress)
    say(front(trained), *choice(trained.generation), next_step(folder, trained.generation), quiet=quiet)


def run(
    files: options.Files,
    costs: options.Costs,
    study: options.Study = None,
    project: options.NewProjectDir = None,
    budget: options.Budget = None,
    max_missed: options.MaxMissed = None,
    alpha: Alpha = None,
    classifier: Classifier = None,
    mode: Mode = None,
    folds: Annotated[
        int | None, Option(min=2, metavar="K", help="Also repeat it all in K folds by patient, and pool the figures.")
    ] = None,
    id: options.Id = None,
    time: options.Time = None,
    outcome: options.Outcome = None,
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    output: options.Output = None,
    format: options.OutputFormat = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    quiet: options.Quiet = False,
) -> None:
    """Ingest, train and evaluate in one go.

    Example: ras run adni.csv --costs costs.yaml --budget 2/year
    """
    use_threads(threads)
    from ras_cli.cli.summaries import choice, predictor, understood
    from ras_cli.steps import train
    from ras_cli.steps.choice import Goal
    from ras_cli.store.folder import Folder
    from ras_cli.tables.ingest import ingest
    from ras_cli.tables.source import Source

    goal = Goal(budget, max_missed)
    training = train.settings(seed=seed, device=device, alpha=alpha, classifier=classifier, mode=mode)
    destination = Destination(output, format, [*files, patients, costs, study])
    folder, source = Folder(options.new_project_path(project, files)), Source(files, patients, encoding)
    with progress_bar(quiet) as progress:
        ingested = ingest(source, costs, study, id=id, time=time, outcome=outcome, seed=seed, progress=progress)
        say(*understood(ingested.summary), "", quiet=quiet)
        generation = train.train_all(folder, ingested, goal, training, progress)
        say(*predictor(generation, device), *choice(generation), "", quiet=quiet)
        del ingested, generation  # evaluation reads the cohort again
        from ras_cli.steps.evaluate import evaluate

        evaluated = evaluate(folder, goal=Goal(), folds=folds, seed=seed, device=device, progress=progress)
    present(evaluated, destination, quiet)
