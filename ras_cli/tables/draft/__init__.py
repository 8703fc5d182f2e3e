"""A first study.yaml and costs.yaml for a table, for its user to check and complete."""

from dataclasses import dataclass

from ras_cli.tables.draft.survey import survey
from ras_cli.tables.draft.texts import costs_text, study_text
from ras_cli.tables.extract import open_extract
from ras_cli.tables.source import Source


@dataclass(frozen=True)
class Draft:
    study: str
    costs: str


def draft(source: Source) -> Draft:
    """Prices are left blank, so `ingest` refuses the draft until someone has been through it."""
    found = survey(open_extract(source), source.encoding)
    return Draft(study_text(found), costs_text(found))
