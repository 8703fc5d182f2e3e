import json
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from fhir.resources.R4B.servicerequest import ServiceRequest

from ras_cli.spec.task import Offer, Terms
from ras_cli.tables.output.fhir import service_requests

TERMS = Terms(
    tests={
        "cbc": Offer(cost=26, code="58410-2"),
        "mri": Offer(cost=400, code="http://snomed.info/sct|113091000"),
        "protime": Offer(cost=15),
    }
)
ROW = {
    "patient": "17",
    "last_visit": date(2024, 1, 5),
    "next_visit": date(2024, 7, 5),
    "tests": ["cbc", "mri", "protime"],
    "risk": 0.25,
    "predicted": "no",
}


def requests(**changes):
    lines = service_requests(pa.Table.from_pylist([ROW | changes]), TERMS)["resource"].to_pylist()
    for line in lines:
        ServiceRequest.model_validate_json(line)
    return [json.loads(line) for line in lines]


def test_each_test_is_a_draft_proposal_of_one_requisition():
    cbc, mri, protime = requests()
    assert (cbc["status"], cbc["intent"], cbc["occurrenceDateTime"]) == ("draft", "proposal", "2024-07-05")
    assert cbc["subject"] == {"reference": "Patient/17"}
    assert cbc["requisition"] == mri["requisition"]
    assert cbc["code"]["coding"] == [{"system": "http://loinc.org", "code": "58410-2"}]
    assert mri["code"]["coding"] == [{"system": "http://snomed.info/sct", "code": "113091000"}]
    assert protime["code"] == {"text": "protime"}


def test_ids_hold_until_the_patient_has_another_visit():
    def ids(**changes):
        return {request["id"] for request in requests(**changes)}

    assert len(ids()) == 3
    assert ids() == ids(next_visit=date(2024, 6, 1), risk=0.4)
    assert ids(last_visit=3, next_visit=5) == ids(last_visit=3.0, next_visit=5.5)
    for other in (ids(last_visit=date(2024, 7, 5)), ids(patient="18"), ids(episode="2")):
        assert ids().isdisjoint(other)


def test_an_id_that_fhir_does_not_allow_becomes_an_identifier():
    request = requests(patient="002_S_0295", episode="9")[0]
    assert request["subject"] == {"identifier": {"value": "002_S_0295"}}
    assert request["encounter"] == {"reference": "Encounter/9"}


@pytest.mark.parametrize("zone", [None, UTC])
def test_a_time_of_day_has_its_zone(zone):
    due = datetime(2150, 3, 1, 14, 30, tzinfo=zone)
    assert datetime.fromisoformat(requests(next_visit=due)[0]["occurrenceDateTime"]) == due.astimezone()


def test_a_numeric_time_is_not_passed_off_as_a_date():
    request = requests(last_visit=0, next_visit=365)[0]
    assert "occurrenceDateTime" not in request
    assert "365" in request["note"][1]["text"]


def test_no_visit_gives_no_request():
    assert requests(tests=[], next_visit=None) == []


@pytest.mark.parametrize("sample", ["trained", "trained_panels"])
def test_the_command_writes_one_valid_resource_per_test_ordered(ras, request, sample):
    trained = request.getfixturevalue(sample)
    command = ("schedule", trained.data, "-p", trained.project)
    ordered = ras(*command).table["tests"].str.split(";").explode()
    lines = ras(*command, "--format", "fhir").out.splitlines()
    assert [ServiceRequest.model_validate_json(line).code.text for line in lines] == list(ordered[ordered != ""])
    assert ras(*command, "--format", "fhir").out.splitlines() == lines
