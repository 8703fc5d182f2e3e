"""Train the predictor and the policy."""

from dataclasses import dataclass

from pydantic import ValidationError

from ras_cli.core.progress import Progress, silent
from ras_cli.spec.errors import UsageError
from ras_cli.spec.task import Task
from ras_cli.spec.training import Training
from ras_cli.steps.choice import Goal
from ras_cli.steps.ingest import first_generation
from ras_cli.steps.machine import check_device
from ras_cli.store.folder import Folder
from ras_cli.store.generation import Generation
from ras_cli.tables.ingest import Ingested


@dataclass(frozen=True)
class Trained:
    generation: Generation
    retrained: bool
    """False where the stored front was up to date, and only the choice was made again."""


def settings(*, device: str = "cpu", **asked: object) -> Training:
    """Checked settings. Those given as None take their defaults, and do not count as asked for."""
    check_device(device)
    try:
        return Training.model_validate(
            {name: value for name, value in asked.items() if value is not None} | {"device": device}
        )
    except ValidationError as error:
        raise UsageError("\n".join(f"--{fault['loc'][0]}: {fault['msg']}." for fault in error.errors())) from None


def train_predictor(folder: Folder, training: Training, progress: Progress = silent) -> Generation:
    with folder.editing(progress) as generation:
        generation = _with_predictor(generation, training, progress)
        folder.commit(generation)
    return generation


def train_policy(folder: Folder, goal: Goal, training: Training, progress: Progress = silent) -> Trained:
    """Learn the front, unless the stored one is up to date and has the settings asked for, and choose its point."""
    with folder.editing(progress) as generation:
        retrain = not _up_to_date(generation, training)
        if retrain:
            generation = _with_policy(generation, goal, training, progress)
        else:
            generation = generation.with_choice(goal.met_by(goal.choose_stored(generation, training.device)))
        folder.commit(generation)
    return Trained(generation, retrain)


def train_all(
    folder: Folder, ingested: Ingested, goal: Goal, training: Training, progress: Progress = silent
) -> Generation:
    """Store a cohort with its predictor and policy in one step, so that the earlier project serves until then."""
    folder.check_writable()
    goal.limit(ingested.task)
    generation = _with_predictor(first_generation(folder, ingested), training, progress)
    generation = _with_policy(generation, goal, training, progress)
    with folder.locked(progress):
        folder.commit(generation)
    return generation


def _up_to_date(generation: Generation, training: Training) -> bool:
    if not generation.state("predictor") == generation.state("policy") == "ready":
        return False
    asked = training.model_fields_set - {"device"}
    return training.model_dump(include=asked) == generation.policy.training.model_dump(include=asked)


def _check_applies(training: Training, task: Task) -> None:
    if task.timing and (misplaced := sorted(training.model_fields_set & {"classifier", "mode"})):
        raise UsageError(f"--{misplaced[0]} is for one-visit diagnosis, and this cohort is followed over time.")


def _with_predictor(generation: Generation, training: Training, progress: Progress) -> Generation:
    _check_applies(training, generation.task)
    cohort = generation.cohort()
    from ras_cli.core.model import Fitted

    return generation.with_predictor(Fitted.fit(generation.task, cohort, training, progress), training)


def _with_policy(generation: Generation, goal: Goal, training: Training, progress: Progress) -> Generation:
    _check_applies(training, generation.task)
    goal.limit(generation.task)  # a budget that cannot apply is refused before the wait
    cohort, fitted = generation.cohort(), generation.fitted(training.device)
    from ras_cli.core.evidence.certify import check_feasible
    from ras_cli.core.model import Model

    if goal.max_missed is not None:
        check_feasible(fitted, cohort, goal.max_missed)
    model = Model.fit(fitted, generation.terms, cohort, training, progress)
    return generation.with_policy(model, training, goal.met_by(goal.choose(model, cohort)))
