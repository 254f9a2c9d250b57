"""What the reply to a batch means for each record, and what a batch's request looks like."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from centercut_processing_service.call.batches import TO_HALVE
from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.chunk import in_order_of_calls
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.replies.content import Reply
from tests.replies.calling import client_for

BY_KEY = {"results": "/results", "key": {"field": "/ref", "equals": "R{n}"}}
ONLY_FAILURES = BY_KEY | {"unlisted": "succeeded"}
REFUSALS = [{"field": "/why", "exists": True, "is": "failed"}]


def call_of(client, count):
    return client.requests.call_of([client.prepare(n, f'{{"n":{n}}}') for n in range(1, count + 1)])


def verdicts_of(batch, status, body, /, count=3, **service):
    client = client_for({"batch": {"size": 100} | batch, **service})
    text = body if isinstance(body, str) else json.dumps(body)
    return client.verdicts(Reply(status, text.encode()), call_of(client, count))[0]


def fates(*arguments, **options):
    return [v.error_code if v.state == "in_doubt" else v.state for v in verdicts_of(*arguments, **options)]


@given(st.data(), st.lists(st.booleans(), min_size=1, max_size=8), st.booleans())
def test_no_reordering_dropping_or_repeating_gives_a_wrong_state(data, applied, is_strange):
    results = [{"ref": f"R{n}", "status": 201 if ok else 422} for n, ok in enumerate(applied, 1)]
    listed = data.draw(st.lists(st.sampled_from(results), max_size=12)) + [{"status": 422}] * is_strange
    verdicts = verdicts_of(BY_KEY | {"status": "/status"}, 207, {"results": listed}, len(applied))

    for result, ok, verdict in zip(results, applied, verdicts, strict=True):
        assert verdict.state == (("succeeded" if ok else "failed") if result in listed else "in_doubt")


def test_each_result_is_judged_kept_and_captured_as_a_reply_of_its_own():
    body = (
        '[{"id": 1.10}, {"why": "NO", "code": "X"}, {"status": "pending"}, {"success": false}, null, false]'
    )
    verdicts = verdicts_of({}, 200, body, 6, replies=REFUSALS, capture={"id": "/id"})

    assert [verdict.state for verdict in verdicts] == ["succeeded", "failed", "accepted", *["in_doubt"] * 3]
    assert (verdicts[0].response, verdicts[0].captured) == ('{"id": 1.10}', '{"id":1.10}')
    assert verdicts[1].error_code == "X"


@pytest.mark.parametrize(
    "body", [[{}, {}], [{}] * 4, [], {"ok": True}, "", "[{}, {}, {", "<html></html>", "OK"]
)
def test_by_position_only_a_list_of_the_right_length_counts(body):
    assert fates({}, 200, body) == ["BATCH_UNREADABLE"] * 3


def test_results_that_contradict_each_other_or_lack_their_status_decide_nothing():
    results = [{"ref": "R1", "s": 200}, {"ref": "R1", "s": 400}, {"ref": "R2"}, {"ref": "R3", "s": "200"}]
    assert fates(BY_KEY | {"status": "/s"}, 200, {"results": results}) == [
        *["BATCH_NO_RESULT"] * 2,
        "succeeded",
    ]


def test_a_list_of_failures_vouches_for_the_others_only_if_it_is_understood():
    def listing(body, status=200):
        return fates(ONLY_FAILURES, status, body, replies=REFUSALS)

    assert listing({"results": [{"ref": "R2", "why": "NO"}]}) == ["succeeded", "failed", "succeeded"]
    assert listing({"results": [{"ref": "R2"}]}) == ["succeeded", "UNCLEAR_REPLY", "succeeded"]
    assert listing({"results": []}) == listing({"stored": 3}) == listing("", 204) == ["succeeded"] * 3
    assert listing({"results": []}, 202) == ["accepted"] * 3
    unknown = {"results": [{"ref": "R1", "why": "NO"}, {"ref": "r2", "why": "NO"}]}
    assert listing(unknown) == ["failed", "BATCH_NO_RESULT", "BATCH_NO_RESULT"]
    for body in (
        {"Failed": [{"ref": "R1"}]},
        {"results": {"R1": "NO"}},
        {"error": "x"},
        {"why": "NO"},
        "Sorry",
    ):
        assert listing(body) == ["BATCH_UNREADABLE"] * 3


def test_a_reply_that_says_pending_around_its_list_has_no_successes_yet():
    failure = {"status": "pending", "results": [{"ref": "R2", "why": "NO"}]}
    assert fates(ONLY_FAILURES, 200, failure, replies=REFUSALS) == ["accepted", "failed", "accepted"]
    nested = {"data": {"status": "QUEUED", "results": [{}, {"done": 1}]}}
    done = [{"field": "/done", "exists": True, "is": "succeeded"}]
    assert fates({"results": "/data/results"}, 200, nested, 2, replies=done) == ["accepted", "succeeded"]
    xml = "<all><status>PENDING</status><r/><r/></all>"
    assert fates({"results": "/all/r"}, 200, xml, 2) == ["accepted"] * 2


def test_an_error_around_the_list_that_no_result_explains_leaves_the_call_in_doubt():
    batch = {"results": "/results"}
    assert fates(batch, 200, {"status": "failed", "results": [{}, {}]}, 2) == ["BATCH_UNREADABLE"] * 2
    explained = {"errors": True, "results": [{}, {"why": "NO"}]}
    assert fates(batch, 200, explained, 2, replies=REFUSALS) == ["succeeded", "failed"]
    of_one_item = {"errors": False, "results": [{}, {"status": "pending"}]}
    assert fates(batch, 200, of_one_item, 2) == ["succeeded", "accepted"]
    xml = "<all><r/><r><status>PENDING</status></r></all>"
    assert fates({"results": "/all/r"}, 200, xml, 2) == ["succeeded", "accepted"]


def test_a_refusal_of_the_whole_call_fails_no_record_unless_it_is_all_or_nothing():
    duplicates_count = [{"status": 409, "is": "succeeded"}]
    assert (
        fates({}, 422, [{}, {}, {}]) == fates({}, 409, "", replies=duplicates_count) == ["BATCH_REFUSED"] * 3
    )
    whole = {"all_or_nothing": True}
    assert fates(whole, 422, "") == fates(whole, 409, "", replies=duplicates_count) == [TO_HALVE] * 3
    assert (fates(whole, 422, "", 1), fates(whole, 201, "")) == (["failed"], ["succeeded"] * 3)
    assert fates(whole, 500, "") == ["HTTP_500"] * 3
    for status in (401, 429):
        with pytest.raises(Interrupted):
            fates(whole, status, "")


def test_xml_items_go_into_an_envelope_and_their_results_are_its_elements():
    service = {
        "body_format": "xml",
        "body": '<pay n="{n}"/>',
        "replies": [{"field": "/r/@no", "is": "failed"}],
    }
    batch = {"size": 9, "body": '<all on="{job:processing_date}">{items}</all>', "results": "/all/r"}

    request = call_of(client_for(service | {"batch": batch}), 2)
    assert request.body == b'<all on="2027-01-31"><pay n="1"/><pay n="2"/></all>'
    reply = '<all xmlns="urn:bank"><r/><x/><r no="NO"/></all>'
    assert fates(batch, 200, reply, 2, **service) == ["succeeded", "failed"]


def test_a_batch_has_a_key_of_its_own_and_each_item_its_records():
    client = client_for(
        {"body": "{idempotency_key}", "batch": {"size": 9, "body": ["{idempotency_key}", "{items}"]}}
    )
    two, again, three = (call_of(client, count) for count in (2, 2, 3))

    assert json.loads(two.body) == [two.key, [item.key for item in three.items[:2]]]
    assert two.key == again.key
    assert len({two.key, three.key, *(item.key for item in three.items)}) == 5


@given(st.lists(st.sampled_from("abcdefg"), max_size=40), st.integers(2, 5))
def test_the_order_of_calls_keeps_every_record_and_the_order_of_each_key(keys, size):
    records = [{"seq": seq, "key": key} for seq, key in enumerate(keys)]
    ordered = in_order_of_calls(records, size)
    assert sorted(ordered, key=lambda record: record["key"]) == sorted(
        records, key=lambda record: record["key"]
    )


@pytest.mark.parametrize(
    ("service", "batch", "words"),
    [
        ({"url": "http://localhost/{id}"}, {}, "same for a whole batch"),
        ({"method": "GET"}, {}, "method with a body"),
        ({}, {"body": {"all": []}}, "must have {items} once"),
        ({}, {"body": {"all": "{items}", "id": "{id}"}}, "no field of a record"),
        ({}, {"body": {"all": "[{items}]"}}, "as a whole value"),
        ({}, {"unlisted": "succeeded"}, "is required when unlisted"),
        ({}, {"key": {"field": "/ref", "equals": "ref"}}, "must name the record"),
    ],
)
def test_a_batch_that_could_not_work_is_refused(service, batch, words):
    with pytest.raises(ValidationError, match=words):
        OnlineService.model_validate({"url": "http://localhost/", "batch": {"size": 2} | batch} | service)
