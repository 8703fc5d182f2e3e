"""Validate a cohort and store it."""

from ras_cli.core.progress import Progress, silent
from ras_cli.store.folder import Folder
from ras_cli.store.generation import Generation
from ras_cli.tables.ingest import Ingested


def first_generation(folder: Folder, ingested: Ingested, earlier: Generation | None = None) -> Generation:
    return Generation.of(folder.path, ingested.cohort, ingested.task, ingested.terms, ingested.reading, earlier)


def store_cohort(folder: Folder, ingested: Ingested, progress: Progress = silent) -> Generation:
    """Replace the project's cohort. What was trained is kept, and is stale if its inputs have changed."""
    with folder.locked(progress):
        generation = first_generation(folder, ingested, folder.earlier())
        folder.commit(generation)
    return generation
