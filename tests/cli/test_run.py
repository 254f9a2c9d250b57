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


def test_each_record_goes_once_through_ctrl_c_kill_9_and_a_new_day(shell, receiver):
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


def test_failed_rows_are_filed_and_go_again_only_on_request(shell, receiver):
    write_rows(shell.folder / "pay.csv", range(30))
    receiver.behave = lambda call: reply(422, "NO_FUNDS") if call.n in ("0003", "0007") else None
    command = ("run", "pay.csv", "--url", receiver.url, "--dir", "ledger", "--method", "put")
    output = shell.run(*command, "--header", "Authorization: Bearer t0p-s3cret", expect=3)
    assert "NO_FUNDS" in output
    assert column(shell.folder / "pay.failed.csv", "n") == ["0003", "0007"]
    assert {(call.method, call.headers["Authorization"]) for call in receiver.calls} == {
        ("PUT", "Bearer t0p-s3cret")
    }
    files = [path for path in shell.folder.rglob("*") if path.is_file()]
    assert [path for path in files if b"t0p-s3cret" in path.read_bytes()] == []

    (shell.folder / "pay.failed.csv").write_text("corrections under way")
    assert "Nothing is left to send" in shell.run(*command, expect=3)
    assert len(receiver.calls) == 30
    assert (shell.folder / "pay.failed.csv").read_text() == "corrections under way"

    receiver.behave = lambda call: None
    shell.run(*command, "--retry-failed")
    receiver.assert_each_once(cells(range(30)))
    assert [path.name for path in shell.folder.glob("pay.*.csv")] == ["pay.failed.csv"]


def test_an_edited_copy_of_a_sent_file_is_refused_unless_it_is_labelled(shell, receiver):
    options = ("--url", receiver.url, "--key", "key")
    write_rows(shell.folder / "pay.csv", range(10))
    shell.run("run", "pay.csv", *options)
    # With two more rows, as a spreadsheet saves it: no leading zeros, and a column of remarks.
    (shell.folder / "pay.csv").write_text("N,Key,Seen\n" + "".join(f"{n},k{n % 5},x\n" for n in range(12)))
    assert "10 of these records" in shell.run("run", "pay.csv", *options, expect=1)

    write_rows(shell.folder / "more.csv", range(10, 12))
    with (shell.folder / "more.csv").open() as more:
        shell.run("run", "-", *options, stdin=more)
    receiver.assert_each_once(cells(range(12)))

    write_rows(shell.folder / "pay.csv", range(12))
    shell.run("run", "pay.csv", *options, "--label", "February")
    receiver.assert_each_once(cells(range(12)) * 2)


def test_doubt_is_resolved_with_no_server_and_held_records_keep_their_order(shell, receiver):
    write_rows(shell.folder / "pay.csv", range(20))
    answers = {"0001": APPLY_AND_CUT, "0002": reply(500), "0003": reply(422, "NO_FUNDS")}
    receiver.behave = lambda call: answers.pop(call.n, None)
    command = ("run", "pay.csv", "--url", receiver.url, "--key", "key", "--hold-after-failure")
    assert "--resolve" in shell.run(*command, expect=4)
    assert column(shell.folder / "pay.in-doubt.csv", "centercut_seq") == ["2", "3"]

    # Sent again, the record is applied and falls into doubt anew. A repeated command must not settle that.
    answers["0002"] = APPLY_AND_CUT
    resolving = (*command, "--resolve", "succeeded=2", "--resolve", "pending=all")
    shell.run(*resolving, expect=4)
    output = shell.run(*resolving, "--resolve", "succeeded=3", expect=3)
    assert "passed over" in output
    assert "held" in output
    shell.run(*resolving, "--retry-failed")
    receiver.assert_each_once(cells(range(20)))
    receiver.assert_in_key_order()


def test_an_idempotent_service_gets_a_doubt_again_at_the_rate_asked(shell, receiver):
    write_rows(shell.folder / "pay.csv", range(11))
    answers = {"0004": reply(500)}
    receiver.behave = lambda call: answers.pop(call.n, None)
    shell.run("run", "pay.csv", "--url", receiver.url, "--idempotent", "--rate", 5)
    receiver.assert_each_once(cells(range(11)))
    assert receiver.calls[10].at - receiver.calls[0].at > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--url", "localhost/pay"], "must be an http:// or https:// URL"),
        (["--url", "http://localhost:1/", "--header", "Bearer s3cret"], "takes 'Name: value'"),
        (["--url", "http://localhost:1/", "--header", "A: ${CENTERCUT_SECRET_X}"], "which is not set"),
        (["--url", "http://localhost:1/", "--resolve", "done=1"], "STATE=SEQS"),
    ],
)
def test_a_bad_option_is_refused_before_anything_starts(shell, options, message):
    write_rows(shell.folder / "pay.csv", range(1))
    output = shell.run("run", "pay.csv", *options, expect=1)
    assert message in output
    assert "s3cret" not in output
    assert not (shell.folder / ".centercut").exists()


def test_a_crash_of_every_process_costs_one_doubt_a_thread(shell, receiver):
    write_rows(shell.folder / "pay.csv", range(50))
    command = ("run", "pay.csv", "--url", receiver.url, "--threads", 3)
    receiver.hold()
    crashed = shell.start(*command)
    crashed.wait_for(lambda: receiver.in_flight == 3)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in crashed.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
    receiver.release()
    assert "stopped (in_doubt)" in shell.run(*command, expect=4, env={"CENTERCUT_LEASE_S": "4"})
    assert len(column(shell.folder / "pay.in-doubt.csv", "n")) == 3
    assert sorted(call.n for call in receiver.calls) == cells(range(50))
