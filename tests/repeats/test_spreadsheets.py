"""An export of failures that a spreadsheet has opened and saved."""

import pytest

from centercut_job_mgmt.repeats.differences import is_spoilt
from tests.repeats.office import debits


@pytest.mark.parametrize(
    ("old", "new", "role", "is_refused"),
    [
        ("00400200", "400200", None, True),
        ("4111111111111111", "4111111111111110", None, True),
        ("12345678901234567890", "1.23456789012346E+019", None, True),
        ("123456789012", "1.23457E+11", None, True),
        ("12E3", "12000", None, True),
        ("1.10", "1.1", "identifier", True),
        ("1234567890123456.78", "1234567890123460", "amount", True),
        ("1.10", "1.1", None, False),
        ("0012.50", "12.5", "amount", False),
        ("00400200", "00400201", "identifier", False),
        ("400200", "00400200", "identifier", False),
        ("4111111111111111", "4111111111111112", None, False),
    ],
)
def test_what_a_spreadsheet_does_is_told_from_a_correction(old, new, role, is_refused):
    assert is_spoilt(old, new, is_amount=role == "amount", is_identifier=role == "identifier") == is_refused


@pytest.mark.parametrize("job", [{}, {"id_field": "n"}])
def test_a_correction_that_has_lost_its_zeros_is_refused(new_office, job):
    office = new_office(**job)
    (row,) = office.export(office.run(debits([1, 2], account="00400200"), failing={2}), "failed")
    problem = office.upload([row | {"account": "400200"}], 422)
    assert (problem["code"], problem["errors"][0]["field"]) == ("spoilt_by_spreadsheet", "account")
    office.upload(debits([1, 2], account="400200"), 422, skip_sent=True)
    assert office.upload([row | {"amount": "2.5"}])["corrects"] == 1
