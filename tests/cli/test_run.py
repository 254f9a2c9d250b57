"""`centercut run`, judged by the receiving service's ledger."""

import csv
import signal
from contextlib import suppress

import psutil
import pytest

from tests.harness.receiver import APPLY_AND_CUT, reply
from tests.harness.waiting import until


def write_rows(path, numbers, *, header="n,key", separator=",", line_end="\n", encoding="utf-8"):
    lines = [header, *(f"{n:04},k{n % 5}" for n in numbers)]
    path.write_bytes("".join(line.replace(",", separator) + line_end for line in lines).encode(encoding))


def cells(numbers):
    return [f"{n:04}" for n in numbers]


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def crash_with_calls_in_flight(shell, receiver, command, calls):
    """Every process ends at once, as when the machine goes down."""
    receiver.hold()
    crashed = shell.start(*command)
    crashed.wait_for(lambda: receiver.in_flight == calls)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in crashed.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
    receiver.release()


def test_each_record_goes_once_through_ctrl_c_kill_9_and_a_new_day(shell, receiver):
    shell.forked = set()
    write_rows(shell.folder / "pay.csv", range(300))
    command = ("run", "pay.csv", "--url", receiver.url, "--key", "key")
    receiver.hold()
    first = shell.start(*command, "--threads", 3, env={"CENTERCUT_TIME_ZONE": "Pacific/Pago_Pago"})
    first.wait_for(lambda: receiver.in_flight == 3)
    first.signal(signal.SIGINT)
    first.wait_for_text("Stopping")
    receiver.delay = 0.2
    receiver.release()
    assert "stopped (requested)" in first.finish(4)
    assert first.family() == []

    receiver.hold()
    second = shell.start(*command, "--threads", 4)
    second.wait_for(lambda: receiver.in_flight == 4)
    second.signal(signal.SIGKILL)
    receiver.release()
    until(lambda: second.family() == [])

    shell.forked = {"run"}
    # What the killed command left running must not run past the new limit.
    before, receiver.delay = len(receiver.calls), 0
    assert "stopped (trial)" in shell.run(*command, "--limit", 7, expect=4)
    assert len(receiver.calls) == before + 7

    # Saved again by a spreadsheet, and run from another folder on another day.
    (elsewhere := shell.folder / "elsewhere").mkdir()
    write_rows(elsewhere / "pay.csv", range(300), separator=";", line_end="\r\n", encoding="utf-8-sig")
    shell.run(
        *command, "--amount-field", "n", cwd=elsewhere, env={"CENTERCUT_TIME_ZONE": "Pacific/Kiritimati"}
    )
    receiver.assert_each_once(cells(range(300)))
    receiver.assert_in_key_order()


def test_doubts_and_failures_are_filed_and_go_again_only_on_request(shell, receiver):
    write_rows(shell.folder / "pay.csv", range(20))
    answers = {"0001": APPLY_AND_CUT, "0002": reply(500)} | {
        n: reply(422, "NO_FUNDS") for n in ("0003", "0009")
    }
    receiver.behave = lambda call: answers.pop(call.n, None)
    command = ("run", "pay.csv", "--url", receiver.url, "--key", "key", "--hold-after-failure")
    command += ("--dir", "ledger", "--method", "put", "--header", "Authorization: Bearer t0p-s3cret")
    output = shell.run(*command, expect=4)
    assert "--resolve" in output
    assert "NO_FUNDS" in output
    assert column(shell.folder / "pay.in-doubt.csv", "centercut_seq") == ["2", "3"]
    assert column(shell.folder / "pay.failed.csv", "centercut_state").count("failed") == 2
    assert "held" in column(shell.folder / "pay.failed.csv", "centercut_state")
    (shell.folder / "pay.failed.csv").write_text("corrections under way")

    # Sent again, the record is applied and falls into doubt anew. A repeated command must not settle that.
    answers["0002"] = APPLY_AND_CUT
    command += ("--resolve", "succeeded=2", "--resolve", "pending=all")
    shell.run(*command, expect=4)
    output = shell.run(*command, "--resolve", "succeeded=3", expect=3)
    assert "passed over" in output
    assert "held" in output

    before = len(receiver.calls)
    assert "Nothing is left to send" in shell.run(*command, expect=3)
    assert len(receiver.calls) == before

    shell.run(*command, "--retry-failed")
    receiver.assert_each_once(cells(range(20)))
    receiver.assert_in_key_order()
    left = {path.name: path.read_text() for path in shell.folder.glob("pay.*.csv")}
    assert left == {"pay.failed.csv": "corrections under way"}
    assert {(call.method, call.headers["Authorization"]) for call in receiver.calls} == {
        ("PUT", "Bearer t0p-s3cret")
    }
    files = [path for path in shell.folder.rglob("*") if path.is_file()]
    assert [path for path in files if b"t0p-s3cret" in path.read_bytes()] == []


def test_an_edited_copy_goes_only_under_a_label_and_a_crash_costs_one_doubt_a_thread(shell, receiver):
    command, by_key = ("run", "pay.csv", "--url", receiver.url), ("--key", "key")
    write_rows(shell.folder / "pay.csv", range(11))
    answers = {"0010": reply(500)}
    receiver.behave = lambda call: answers.pop(call.n, None)
    shell.run(*command, *by_key, "--idempotent", "--rate", 5)
    receiver.assert_each_once(cells(range(11)))
    assert receiver.calls[10].at - receiver.calls[0].at > 1

    # With two more rows, as a spreadsheet saves it: no leading zeros, and a column of remarks.
    (shell.folder / "pay.csv").write_text("N,Key,Seen\n" + "".join(f"{n},k{n % 5},x\n" for n in range(13)))
    assert "11 of its 13 records" in shell.run(*command, *by_key, expect=1)

    write_rows(shell.folder / "more.csv", range(11, 13))
    with (shell.folder / "more.csv").open() as more:
        shell.run("run", "-", "--url", receiver.url, *by_key, stdin=more)
    receiver.assert_each_once(cells(range(13)))

    write_rows(shell.folder / "pay.csv", range(13))
    command, before = (*command, "--label", "February", "--threads", 3), len(receiver.calls)
    crash_with_calls_in_flight(shell, receiver, command, 3)
    assert "stopped (in_doubt)" in shell.run(*command, expect=4, env={"CENTERCUT_LEASE_S": "4"})
    assert len(column(shell.folder / "pay.in-doubt.csv", "n")) == 3
    assert sorted(call.n for call in receiver.calls[before:]) == cells(range(13))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--url", "localhost/pay"], "must be an http:// or https:// URL"),
        (["--url", "http://localhost:1/", "--header", "Bearer s3cret"], "takes 'Name: value'"),
        (["--url", "http://localhost:1/", "--header", "A: ${CENTERCUT_SECRET_X}"], "which is not set"),
        (["--url", "http://localhost:1/", "--resolve", "done=1"], "STATE=SEQS"),
    ],
)
def test_a_bad_option_is_refused_before_anything_starts(shell, options, message, monkeypatch):
    monkeypatch.setattr("centercut_cli.run.command.Interrupts", object)  # The signals here are pytest's.
    write_rows(shell.folder / "pay.csv", range(1))
    output = shell.call("run", "pay.csv", *options, expect=1)
    assert message in output
    assert "s3cret" not in output
    assert not (shell.folder / ".centercut").exists()


@pytest.mark.parametrize(("tenant", "code", "calls"), [("A", 0, ["A"]), ("B", 4, [])])
def test_a_doubt_is_sent_again_only_with_the_headers_that_it_went_with(shell, receiver, tenant, code, calls):
    write_rows(shell.folder / "pay.csv", range(1))
    command = ("run", "pay.csv", "--url", receiver.url, "--idempotent")
    command += ("--header", "Authorization: Bearer ${CENTERCUT_SECRET_BANK}", "--header")
    receiver.behave = lambda call: reply(500)
    shell.run(*command, "X-Tenant: A", env={"CENTERCUT_SECRET_BANK": "old"}, expect=4)
    receiver.calls.clear()
    receiver.behave = lambda call: None

    shell.run(*command, f"X-Tenant: {tenant}", env={"CENTERCUT_SECRET_BANK": "renewed"}, expect=code)
    assert [call.headers["X-Tenant"] for call in receiver.calls] == calls
