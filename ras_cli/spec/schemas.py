"""JSON Schemas of the models that users and their programs meet. `make generated` writes them to schemas/."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ras_cli.spec.costs import Costs, Listings
from ras_cli.spec.evaluation import Evaluation, EvaluationRow
from ras_cli.spec.manifest import Manifest
from ras_cli.spec.rows import DiagnosisRow, PredictionRow, ScheduleRow
from ras_cli.spec.study import Study
from ras_cli.spec.visit import Visit

MODELS: dict[str, Any] = {
    "costs": Costs | Listings,
    "study": Study,
    "visit": Visit,
    "schedule-row": ScheduleRow,
    "diagnosis-row": DiagnosisRow,
    "prediction-row": PredictionRow,
    "evaluation-row": EvaluationRow,
    "evaluation": Evaluation,
    "manifest": Manifest,
}


def schemas() -> dict[str, str]:
    """Their text, by file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | TypeAdapter(model).json_schema(), indent=2) + "\n"
        for name, model in MODELS.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
