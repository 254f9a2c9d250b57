"""`centercut run` and `register` on the same comparison."""

import json

import pytest

from centercut_cli.run.job import PrivateJob
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.lifecycle.destination import destination_digest
from tests.cli.shell import Shell, invoke
from tests.harness.receiver import reply
from tests.repeats.office import as_csv, debits, edited

ROWS = debits(range(1, 7), due="2026-03-04")


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as running:
        yield running


def test_run_replaces_a_trial_by_its_respelled_copy_and_minds_other_urls(shell, receiver):
    file = shell.folder / "pay.csv"
    file.write_text(as_csv(ROWS))
    shell.run("run", file, "--url", receiver.url, "--limit", 2, expect=4)

    elsewhere = receiver.url.replace("localhost", "127.0.0.1")
    assert "--also-here" in shell.run("run", file, "--url", elsewhere, expect=1)

    file.write_text(as_csv(debits(range(1, 8), due="3/4/26")))
    command = ("run", file, "--url", receiver.url.replace("localhost", "LOCALHOST"))
    output = shell.run(*command, expect=1)
    assert all(words in output for words in ("6 of its 7 records", "--skip-sent", "--label"))
    shell.run(*command, "--skip-sent")
    assert "Nothing is left to send" in shell.run(*command, "--skip-sent")
    file.write_text(as_csv(debits(range(2, 8), due="3/4/26")))
    assert "Nothing is left to send" in shell.run(*command, "--skip-sent", expect=1)
    receiver.assert_each_once(map(str, range(1, 8)))


def test_run_goes_by_an_id_and_says_when_it_has_sent_nothing(shell, receiver):
    file, command = shell.folder / "pay.csv", ("run", "pay.csv", "--url", receiver.url, "--id", "n")

    def run(*options):
        output = shell.run(*command, "--json", *options)
        return json.loads(output[output.index("{") : output.rindex("}") + 1])

    file.write_text(as_csv(ROWS))
    first, again = run(), run()
    assert (first["sent_now"], first["sent_before_at"]) == (6, None)
    assert (again["sent_now"], again["sent_before_at"]) == (0, first["ended_at"])
    file.write_text(as_csv(debits(range(1, 8), due="2026-03-05")))
    assert run("--skip-sent")["sent_now"] == 1
    receiver.assert_each_once(map(str, range(1, 8)))


def test_run_takes_another_value_of_a_header_for_another_destination():
    def destination(tenant):
        job = PrivateJob("https://bank.example/pay", "", {"X-Tenant": tenant}, {}, {})
        return destination_digest(Job(**job._job_spec()), OnlineService(**job._service_spec()))

    assert destination("A") == destination("A") != destination("B")


def test_run_leaves_no_trace_of_a_url_that_took_nothing(shell, receiver):
    (shell.folder / "pay.csv").write_text(as_csv(ROWS))
    receiver.behave = lambda call: reply(422)
    shell.run("run", "pay.csv", "--url", receiver.url, expect=3)
    assert list(shell.folder.glob(".centercut/runs/sent/*/*")) == []


@pytest.mark.parametrize(
    "url", ["https://BANK.example/pay", "https://bank.example:443/pay", "HTTPS://bank.example/pay/"]
)
def test_another_spelling_of_a_url_has_the_ledger_that_the_release_made(url):
    job = PrivateJob(url, "", {}, {}, {})
    assert (job.id, job.default_folder().name) == (
        "R67327b73",
        "bank.example-3014669fb3ae",
    )


def test_register_says_what_is_shared(office, tmp_path):
    env = {"CENTERCUT_URL": office.system.url, "CENTERCUT_TOKEN": office.system.token}
    office.run(ROWS, failing={2})
    (file := tmp_path / "pay.csv").write_text(as_csv(edited(ROWS, 2, amount="9")))
    for options, status in ((["--dry-run"], 1), ([], 1)):
        output = invoke("register", office.job, file, *options, env=env, expect=status).output
        assert all(words in output for words in ("acceptance 1", "5 shared, 1 changed"))
    output = invoke("register", office.job, file, "--skip-sent", "--match", "n", env=env).output
    assert all(words in output for words in ("1 record, amount 9", "still to be sent: 5", "supersedes"))
