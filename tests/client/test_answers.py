import httpx
import pytest

from centercut import CentercutError, Client, Refused, Unreachable
from centercut_shared.contracts.remedies import Remedy
from tests.harness.receiver import numbered, reply
from tests.harness.waiting import free_port


def with_new_fields(part):
    """At every level that has a model: those are the mappings whose keys the release chose."""
    if isinstance(part, list):
        return [with_new_fields(item) for item in part]
    if isinstance(part, dict) and part.keys() & {"id", "total", "items", "counts"}:
        return {name: with_new_fields(value) for name, value in part.items()} | {"added_later": {"a": 1}}
    return part


def test_fields_of_a_newer_server_are_passed_over(client, system):
    def newer_server(request):
        answer = system.get(request.url.path, **request.url.params)
        return httpx.Response(200, json=with_new_fields(answer))

    job = system.define("http://localhost/")
    number = client.register(job, numbered(2)).execution_id
    older = Client(system.url, system.token, http=httpx.Client(transport=httpx.MockTransport(newer_server)))
    assert "added_later" in older.definition("jobs", job)
    assert older.job(job) == client.job(job)
    assert older.execution(number) == client.execution(number)
    assert older.totals(job, 1) == client.totals(job, 1)


def test_a_failure_is_found_and_sent_again(client, system, receiver):
    receiver.behave = lambda call: reply(422, "NO") if call.n == 2 else None
    job = system.define(receiver.url, total_rounds=2)
    client.register(job, numbered(3))
    first = client.start(job, wait=True)
    assert [(line.record, line.error_code) for line in client.records(first.id, state="failed")] == [
        ({"n": 2}, "NO")
    ]
    receiver.behave = lambda call: None
    second = client.wait(client.start_round(client.reregister(first.id, records=range(2, 3))).id)
    assert (second.round_no, second.status) == (2, "processing_completed")
    assert [line.round_no for line in client.records((job, 1))] == [1, 2, 1]
    assert [one.id for one in client.executions(job_id=job, limit=1)] == [first.id, second.id]
    assert sorted(call.n for call in receiver.calls) == [1, 2, 2, 3]


def test_the_token_of_a_folder_goes_only_to_its_own_system(system, tmp_path, monkeypatch):
    (tmp_path / "url").write_text(system.url)
    (tmp_path / "token").write_text(system.token)
    monkeypatch.setenv("CENTERCUT_DIR", str(tmp_path))
    for name in ("CENTERCUT_URL", "CENTERCUT_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    assert Client().whoami().name == "root"
    with pytest.raises(CentercutError, match="no token for"):
        Client("https://centercut.example")
    with pytest.raises(CentercutError, match="one line of ASCII"):
        Client(token="")


def test_a_gateway_error_is_no_refusal(receiver):
    behind_gateway = Client(receiver.url, "token")
    receiver.behave = lambda call: reply(502)
    with pytest.raises(Unreachable, match="may have been made"):
        behind_gateway.start("PAY")
    receiver.behave = lambda call: reply(403)
    with pytest.raises(Refused, match="403"):
        behind_gateway.start("PAY")
    assert len(receiver.calls) == 2


def test_a_call_that_found_no_server_has_changed_nothing():
    with pytest.raises(Unreachable, match="refused") as raised:
        Client(f"http://127.0.0.1:{free_port()}", "token").start("PAY")
    assert "may have been made" not in str(raised.value)


@pytest.mark.parametrize("method", ["executions", "runs", "audit", "all_totals"])
def test_a_misspelt_filter_does_not_list_everything(client, method):
    with pytest.raises(TypeError, match="no filter job,"):
        getattr(client, method)(job="PAY")


def test_a_list_gives_one_page_and_the_cursor_of_the_next(client, system):
    job = system.define("http://localhost/")
    numbers = [client.register(job, [{"n": n}]).execution_id for n in range(3)]
    first = client.executions(job_id=job, limit=2).page()
    last = client.executions(job_id=job, limit=2, cursor=first.next).page()
    assert [[one.id for one in page.items] for page in (first, last)] == [numbers[:2], numbers[2:]]
    assert last.next is None


def answering(problem, requests):
    """A client whose server, a mock, refuses every call with that document."""

    def refuse(request):
        requests.append(request)
        return httpx.Response(409, json=problem, headers={"Content-Type": "application/problem+json"})

    return Client("http://localhost/api", "token", http=httpx.Client(transport=httpx.MockTransport(refuse)))


def test_a_refusal_of_an_older_server_has_no_code_and_no_remedies():
    with pytest.raises(Refused) as refused:
        answering({"detail": "No."}, []).start("PAY")
    assert (refused.value.code, refused.value.remedies) == (None, [])


@pytest.mark.parametrize(
    "path", ["http://other.invalid/x", "//other.invalid/x", "@other.invalid/x", "/../x", "/%2e%2e/x", ""]
)
def test_a_remedy_cannot_lead_away_from_the_clients_own_server(path):
    requests = []
    with pytest.raises(CentercutError, match="no path of centercut"):
        answering({}, requests).follow(Remedy(action="new", text="Go", method="POST", path=path))
    assert requests == []


def test_a_remedy_is_not_followed_without_the_file_that_it_needs():
    requests = []
    remedy = Remedy(action="register", text="Go", method="POST", path="/jobs/A/acceptances", needs=["file"])
    with pytest.raises(TypeError, match="needs file"):
        answering({}, requests).follow(remedy)
    assert requests == []
