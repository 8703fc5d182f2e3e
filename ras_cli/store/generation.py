"""One whole state of a project, in memory. A step takes a generation and returns the next."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from ras_cli.core.cohort import Cohort
from ras_cli.spec.errors import InvalidInput, MissingStep, Problem
from ras_cli.spec.front import Point
from ras_cli.spec.manifest import Choice, CohortPart, Manifest, Part, PolicyPart, TrainedPart
from ras_cli.spec.reading import Reading
from ras_cli.spec.task import Task, Terms
from ras_cli.spec.training import Training

if TYPE_CHECKING:
    from ras_cli.core.model import Fitted, Model

PartName = Literal["cohort", "predictor", "policy"]
State = Literal["ready", "stale", "missing", "damaged"]

MADE_BY: dict[PartName, str] = {"cohort": "ingest", "predictor": "train-predictor", "policy": "train-policy"}
STALE_BECAUSE = {
    "predictor": "the patients or the study have changed",
    "policy": "the predictor, prices or rules have changed",
}


def digest(*contents: Any) -> str:
    """The SHA-256 of some bytes or contiguous arrays, one after another."""
    running = hashlib.sha256()
    for content in contents:
        running.update(content)
    return running.hexdigest()


def location(part: PartName, name: str, sha256: str) -> str:
    """Where a file lies in the project. Its name holds its digest, so no generation overwrites another's."""
    return f"{'cohort' if part == 'cohort' else 'model'}/{part}-{sha256[:16]}-{name}"


def locations(manifest: Manifest, part: PartName) -> dict[str, str]:
    """The SHA-256 of each of a part's files, by location."""
    record: Part | None = getattr(manifest, part)
    return {location(part, name, sha): sha for name, sha in record.files.items()} if record else {}


@dataclass(frozen=True)
class Generation:
    """A manifest with its files. What they hold is decoded on first use, and refused if missing, stale or damaged."""

    path: Path
    """The project folder."""
    manifest: Manifest
    files: Mapping[str, bytes] = field(repr=False)
    """The contents of those that are intact, by location."""
    _decoded: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def task(self) -> Task:
        return self.manifest.cohort.task

    @property
    def terms(self) -> Terms:
        return self.manifest.cohort.terms

    @property
    def reading(self) -> Reading:
        return self.manifest.cohort.reading

    @property
    def policy(self) -> PolicyPart:
        """The front, the choice and the settings of training."""
        self.require("predictor", "policy")
        return cast(PolicyPart, self.manifest.policy)

    @property
    def chosen(self) -> Point:
        policy = self.policy
        return next(point for point in policy.front.points if point.name == policy.choice.point)

    def cohort(self) -> Cohort:
        from ras_cli.store import cohort

        if "cohort" not in self._decoded:
            self._decoded["cohort"] = cohort.decode(self._contents("cohort"), self.task)
        return self._decoded["cohort"]

    def fitted(self, device: str = "cpu") -> Fitted:
        if ("fitted", device) not in self._decoded:
            contents = self._contents("predictor")
            from ras_cli.core.model import Fitted
            from ras_cli.store import weights

            self._decoded["fitted", device] = Fitted.load(self.task, weights.decode(contents), device)
        return self._decoded["fitted", device]

    def model(self, device: str = "cpu") -> Model:
        if ("model", device) not in self._decoded:
            front, contents = self.policy.front, self._contents("policy")
            from ras_cli.core.model import Model
            from ras_cli.store import weights

            self._decoded["model", device] = Model.load(
                self.fitted(device), self.terms, front, weights.decode(contents)
            )
        return self._decoded["model", device]

    def state(self, part: PartName) -> State:
        record: Part | None = getattr(self.manifest, part)
        if record is None or (part == "cohort" and self.files.keys().isdisjoint(locations(self.manifest, part))):
            return "missing"
        if isinstance(record, TrainedPart) and record.made_from != self._inputs(part):
            return "stale"
        return "damaged" if self._damaged(part) else "ready"

    def require(self, *parts: PartName) -> None:
        """Refuse to go on without these parts, naming the command that mends the first one that is not ready."""
        for part in parts:
            remedy = f"`ras {MADE_BY[part]}`"
            match self.state(part):
                case "missing":
                    raise MissingStep(f"{self.path} has no {part}. Run {remedy}.")
                case "stale":
                    raise MissingStep(f"The {part} in {self.path} is stale: {STALE_BECAUSE[part]}. Run {remedy}.")
                case "damaged":
                    file = str(self.path / self._damaged(part)[0])
                    cause = "the file is missing, cut short or not this project's"
                    raise InvalidInput(Problem(cause, f"Restore it from a copy, or run {remedy}", file))

    @staticmethod
    def of(
        path: Path, cohort: Cohort, task: Task, terms: Terms, reading: Reading, earlier: Generation | None = None
    ) -> Generation:
        """A generation with this cohort. It keeps what the earlier one had trained, which may now be stale."""
        from ras_cli.store.cohort import encode

        digests, files = _addressed("cohort", encode(cohort, task))
        learned = (cohort.offsets, cohort.time, cohort.values, cohort.done, cohort.labels, cohort.split)
        record = CohortPart(
            files=digests,
            task=task,
            terms=terms,
            reading=reading,
            records=digest(*map(np.ascontiguousarray, learned)),
            bars=digest(np.flatnonzero(cohort.barred)),
            histories=len(cohort),
            rows=len(cohort.time),
        )
        if earlier is None:
            return Generation(path, Manifest(cohort=record), files, {"cohort": cohort})
        manifest = earlier.manifest.model_copy(update={"cohort": record})
        return Generation(path, manifest, {**earlier.files, **files}, {"cohort": cohort})

    def with_predictor(self, fitted: Fitted, training: Training) -> Generation:
        from ras_cli.store.weights import encode

        digests, files = _addressed("predictor", encode(fitted.export()))
        record = TrainedPart(files=digests, training=training, made_from=self._inputs("predictor"))
        return self._with(files, predictor=record)

    def with_policy(self, model: Model, training: Training, choice: Choice) -> Generation:
        from ras_cli.store.weights import encode

        digests, files = _addressed("policy", encode(model.export()))
        made_from = self._inputs("policy")
        record = PolicyPart(files=digests, training=training, made_from=made_from, front=model.front, choice=choice)
        return self._with(files, policy=record)

    def with_choice(self, choice: Choice) -> Generation:
        return self._with({}, policy=self.policy.model_copy(update={"choice": choice}))

    def _with(self, files: Mapping[str, bytes], **parts: Part) -> Generation:
        """Models are decoded anew, so that the next step works on exactly what is stored."""
        decoded = {key: value for key, value in self._decoded.items() if key == "cohort"}
        return Generation(self.path, self.manifest.model_copy(update=parts), {**self.files, **files}, decoded)

    def _inputs(self, part: PartName) -> str:
        """The digest of what a part is made from. Defaults are left out, so a later release may add settings."""
        cohort, predictor = self.manifest.cohort, self.manifest.predictor
        inputs: list[Any] = [cohort.records, cohort.task.model_dump(exclude_defaults=True)]
        if part == "policy":
            labels: dict[str, Any] = {"currency": True, "tests": {"__all__": {"code"}}}
            terms = cohort.terms.model_dump(exclude=labels, exclude_defaults=True)
            inputs += [predictor and predictor.files, terms, cohort.reading.unless, cohort.bars]
        return digest(json.dumps(inputs).encode())

    def _damaged(self, part: PartName) -> list[str]:
        return [at for at in locations(self.manifest, part) if at not in self.files]

    def _contents(self, part: PartName) -> dict[str, bytes]:
        self.require(part)
        return {name: self.files[location(part, name, sha)] for name, sha in getattr(self.manifest, part).files.items()}


def _addressed(part: PartName, contents: Mapping[str, bytes]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Contents by name -> digests by name, and contents by location."""
    digests = {name: digest(content) for name, content in contents.items()}
    return digests, {location(part, name, digests[name]): content for name, content in contents.items()}
