"""What a project holds, what is stale, and what to run next."""

from dataclasses import dataclass

from ras_cli.store.folder import Folder
from ras_cli.store.generation import MADE_BY, Generation, State


@dataclass(frozen=True)
class Status:
    parts: dict[str, State]
    """Of the cohort, the predictor, the policy and the report."""
    next: str
    """The command to run next."""

    @staticmethod
    def of(folder: Folder, generation: Generation) -> "Status":
        parts: dict[str, State] = {part: generation.state(part) for part in MADE_BY}
        parts["report"] = folder.report_state(generation)
        if parts["predictor"] == parts["policy"] == "ready" and parts["cohort"] == "missing":
            return Status(parts, "schedule")  # a scoring machine
        commands = zip([*MADE_BY.values(), "evaluate"], parts.values(), strict=True)
        return Status(parts, next((command for command, state in commands if state != "ready"), "schedule"))
