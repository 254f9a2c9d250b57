"""A format loses no digit, and a value that does not fit its format is refused at registration."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.requests.template import UnfitRecord
from tests.job_mgmt.files import upload
from tests.replies.calling import client_for

DIGITS = st.text("0123456789", min_size=1, max_size=40)
# Each as a file may spell it: in quotes, as a JSON number, and as one with an exponent.
NUMBERS = st.builds(
    lambda sign, whole, fraction: sign + whole + (fraction and "." + fraction),
    st.sampled_from(["", "-"]),
    DIGITS,
    st.text("0123456789", max_size=4) | st.text("01", max_size=3).map(lambda digits: digits + "0" * 35),
).flatmap(lambda text: st.sampled_from([f'"{text}"', f"{Decimal(text):f}", f"{Decimal(text):e}"]))


def sent(client, value):
    """The item, with each JSON number as its digits in a tuple."""
    body = client.prepare(1, f'{{"v": {value}}}').body
    return json.loads(body, parse_int=lambda digits: (digits,), parse_float=lambda digits: (digits,))


@pytest.mark.parametrize(("currency", "decimals"), [("JPY", 0), ("EUR", 2), ("KWD", 3)])
def test_an_amount_arrives_with_its_exact_value_or_not_at_all(currency, decimals):
    body = ["{v|minor}", f"{{v|decimals:{decimals}}}", f"{{v|decimals:{decimals}|number}}", "={v|minor}"]
    client, as_number = client_for({"body": body}, currency=currency), client_for({"body": "{v|number}"})

    @given(NUMBERS)
    def holds(value):
        exact = Fraction(value.strip('"'))
        assert Fraction(*sent(as_number, value)) == exact
        if (exact * 10**decimals).denominator != 1:
            with pytest.raises(UnfitRecord, match="field v must"):
                sent(client, value)
            return
        (minor,), text, (number,), in_text = sent(client, value)
        assert (minor, in_text) == (str(exact * 10**decimals), f"={minor}")
        assert (Fraction(text), len(text.partition(".")[2]), number) == (exact, decimals, text)

    holds()


@pytest.mark.parametrize(
    "value", ['""', '"1,5"', '"1.2E+11"', '"٣"', '" 1"', '"NaN"', "1e9999", "true", "[1]"]
)
def test_what_is_no_plain_number_is_not_guessed(value):
    with pytest.raises(UnfitRecord, match="plain number"):
        sent(client_for({"body": "{v|number}"}), value)


def test_dates_of_the_record_and_of_the_job_go_into_any_place():
    service = {
        "url": "http://localhost/{v|date:%d/%m}?day={job:processing_date}",
        "headers": {"X-Day": "{job:processing_date|date:%Y%m%d}"},
        "body": ["{v|date:%Y|%j}", "{job:now}", "{job:now|date:%z}", "{none|date:%Y}"],
    }
    request = client_for(service).prepare(1, '{"v": "2027-02-01T10:00:00+01:00", "none": null}')
    due, now, *others = json.loads(request.body)

    assert request.url == "http://localhost/01%2F02?day=2027-01-31"
    assert (due, others) == ("2027|032", ["+0000", None])
    assert timedelta(0) <= datetime.now(UTC) - datetime.fromisoformat(now) < timedelta(minutes=5)


@pytest.mark.parametrize(
    "text", ["{v|minr}", "{v|decimals}", "{v|date:%Q}", "{job:now|minor}", "{idempotency_key|number}"]
)
def test_a_definition_with_no_such_format_is_refused(text):
    with pytest.raises(ValidationError, match="format"):
        OnlineService(url="http://localhost/", body=text)


def test_a_bar_in_a_stored_name_keeps_its_meaning_and_formats_have_a_mark_of_their_own():
    plain = OnlineService.to_act_on({"url": "http://localhost/{a|b}/{record:c|minor}", "template_syntax": 2})
    formatted = OnlineService(url="http://localhost/{c|minor}").to_stored()

    assert (plain.record_fields(), plain.to_stored()["template_syntax"]) == ({"a|b", "c|minor"}, 2)
    assert (OnlineService.to_act_on(formatted).record_fields(), formatted["template_syntax"]) == ({"c"}, 3)


def test_a_file_is_checked_against_the_formats_and_keeps_its_currency(system, receiver):
    body = {
        "n": "{n|number}",
        "cents": "{sum|minor}",
        "due": "{due|date:%d.%m.%y}",
        "on": "{job:processing_date}",
    }
    job, good = system.define(receiver.url, {"body": body}), "n,sum,due\n1,12.5,2027-01-31\n"
    assert "needs a currency" in upload(system, job, good, expect=422)["detail"]
    system.redefine(f"/jobs/{job}", currency="EUR")
    refusal = upload(system, job, good + "2,0.125,2027-02-30\nx,1,03/04/2027\n", expect=422)
    upload(system, job, good, processing_date="2026-12-31")
    system.redefine(f"/jobs/{job}", currency="KWD")
    system.wait(system.start(job))

    faults = {(fault["line"], fault["field"]) for fault in refusal["errors"]}
    assert faults == {(3, "sum"), (3, "due"), (4, "n"), (4, "due")}
    assert receiver.calls[0].record == {"n": 1, "cents": 1250, "due": "31.01.27", "on": "2026-12-31"}
