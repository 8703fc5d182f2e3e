"""A schedule as FHIR R4 ServiceRequests: one draft proposal per test, for a clinician to review."""

import hashlib
import json
import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import pyarrow as pa

from ras_cli.spec.task import Terms

_FHIR_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
_LOINC = re.compile(r"[0-9]{1,7}-[0-9]")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def service_requests(schedule: pa.Table, terms: Terms) -> pa.Table:
    """Rows of `schedule` -> one column of resources as JSON."""
    codes = {name: _concept(name, offer.code) for name, offer in terms.tests.items()}
    resources = [_encode(request) for row in schedule.to_pylist() if row["tests"] for request in _requests(row, codes)]
    return pa.table({"resource": pa.array(resources, pa.string())})


def _requests(row: dict[str, Any], codes: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Ids come from the visit that the advice follows, not from its date: a rerun updates what it proposed before."""
    last = row.get("last_visit")
    visit = _stable_id(row["patient"], row.get("episode") or "", str(float(last) if isinstance(last, int) else last))
    notes = [f"Proposed by ras for clinical review. Risk {row['risk']:.3f}; predicted: {row['predicted']}."]
    shared: dict[str, Any] = {
        "requisition": {"value": visit},
        "status": "draft",
        "intent": "proposal",
        "subject": _reference("Patient", row["patient"]),
    }
    if row.get("episode"):
        shared["encounter"] = _reference("Encounter", row["episode"])
    match row.get("next_visit"):
        case datetime() as moment:  # FHIR wants a zone: times without one are this machine's
            shared["occurrenceDateTime"] = (moment if moment.tzinfo else moment.astimezone()).isoformat()
        case date() as day:
            shared["occurrenceDateTime"] = day.isoformat()
        case float() | int() as time:
            notes.append(f"Due at time {time:.10g} on the study's own clock.")
    shared["note"] = [{"text": text} for text in (*notes, row.get("reason")) if text]
    for test in row["tests"]:
        yield {"resourceType": "ServiceRequest", "id": _stable_id(visit, test), "code": codes[test], **shared}


def _stable_id(*keys: str) -> str:
    return hashlib.sha256("\0".join(keys).encode()).hexdigest()[:32]


def _reference(kind: str, typed: str) -> dict[str, Any]:
    return {"reference": f"{kind}/{typed}"} if _FHIR_ID.fullmatch(typed) else {"identifier": {"value": typed}}


def _concept(name: str, code: str | None) -> dict[str, Any]:
    """A code is LOINC by its shape, or names its system as `system|code`."""
    if not code:
        return {"text": name}
    system, _, code = code.rpartition("|")
    system = system or ("http://loinc.org" if _LOINC.fullmatch(code) else "")
    return {"coding": [({"system": system} if system else {}) | {"code": code}], "text": name}
