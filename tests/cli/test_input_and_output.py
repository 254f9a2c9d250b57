"""`register`, `export`, `status` and `purge`."""

import gzip
import json
from pathlib import Path

import pytest

from centercut import Client
from centercut_cli.commands.results import print_export
from tests.cli.shell import Shell
from tests.harness.receiver import numbered, reply
from tests.harness.waiting import free_port

RECORDS = [{"n": "1", "name": "김"}, {"n": "007", "name": "b"}]
CSV = "n,name\n1,김\n007,b\n"
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("IN.CSV", CSV.encode(), []),
        ("in.tsv.gz", gzip.compress(CSV.replace(",", "\t").encode()), []),
        (
            "in.txt",
            f"Title\n{CSV}sum,2\n".encode("cp949"),
            ["--charset=cp949", "--header-line=2", "--last-line=4"],
        ),
        ("in.json", json.dumps(RECORDS).encode(), []),
        ("-", CSV.encode(), []),
        ("-", LINES, []),
        ("-", gzip.compress(LINES), ["--format", "jsonl"]),
    ],
    ids=range(7),
)
def test_register_reads_files_and_standard_input(cli, system, receiver, name, content, options):
    Path(name).write_bytes(content)
    new = json.loads(
        cli("register", system.define(receiver.url), name, "--json", *options, input=content).stdout
    )
    assert [line["record"] for line in system.export(new["execution_id"])] == RECORDS


def test_register_checks_before_it_stores(cli, system, receiver):
    job = system.define(receiver.url, amount_field="amount")
    Path("in.jsonl").write_text('{"amount": 12345678901234567.89}\n{"amount": 1.10}\n')
    for options in ([], ["--json"]):
        shown = cli("register", job, "in.jsonl", "--dry-run", *options).stdout
        assert "12345678901234567.89" in shown
        assert "1.10" in shown
    assert "--expect-records" in cli("register", job, "in.jsonl", "--expect-records", 3, expect=1).stderr
    assert "sums to" in cli("register", job, "in.jsonl", "--expect-amount", "1", expect=1).stderr
    faults = cli("register", job, "-", input="amount\nx\n1\ny\n", expect=1).stderr.splitlines()
    assert [line.split(",")[0] for line in faults[1:]] == ["  line 2", "  line 4"]
    assert system.get(f"/jobs/{job}/acceptances")["items"] == []

    for _ in range(2):
        assert "acceptance 1 " in cli("register", job, "in.jsonl", "--idempotency-key", "night-1").stdout
    assert "already registered" in cli("register", job, "in.jsonl", expect=1).stderr
    assert "acceptance 2 " in cli("register", job, "in.jsonl", "--allow-duplicate").stdout


@pytest.mark.parametrize(
    ("content", "options", "flag"),
    [
        ('amount\n"1,234"\n', [], "--decimal-separator"),
        ("n,amount\n1,2,3\n2,4,\n3,5,\n", [], "--header-line"),
        ("amount\n1\n", ["--charset", "runes"], "--charset"),
    ],
)
def test_a_refusal_spells_the_option_that_it_advises_as_a_flag(cli, system, receiver, content, options, flag):
    job = system.define(receiver.url, amount_field="amount")
    refused = cli("register", job, "-", *options, input=content, expect=1)
    assert refused.stderr.splitlines()[-1] == f"On the command line: {flag}."


def test_a_cell_that_holds_the_name_of_an_option_is_no_advice(cli, system, receiver):
    job = system.define(receiver.url, amount_field="amount")
    refused = cli("register", job, "-", input="amount\n1\nheader_line\n2\n", expect=1)
    assert refused.stderr.splitlines()[1:] == ["  line 3, field amount: 'header_line' is not a number"]


def test_export_status_and_purge(cli, system, receiver):
    receiver.behave = lambda call: reply(422, "[red]NO[/]\x9b2J") if call.n == 2 else None
    job = system.define(receiver.url)
    number = system.run(job, numbered(3))["id"]
    assert [json.loads(line)["seq"] for line in cli("export", number).stdout.splitlines()] == [1, 2, 3]
    cli("export", number, "--state", "failed", "--all-rounds", "-o", "failed.csv")
    assert [line.split(",")[0] for line in Path("failed.csv").read_text("utf-8-sig").splitlines()] == [
        "n",
        "2",
    ]

    details = cli("status", number).stdout
    assert "[red]NO[/]" in details
    assert "\x9b" not in details
    assert "processing_error" in cli("status", "--job", job).stdout
    assert json.loads(cli("status", number, "--json").stdout)["counts"]["failed"] == 1

    cli("purge", job, 1)
    kept = Path("failed.csv").read_bytes()
    assert "purged" in cli("export", number, "-o", "failed.csv", expect=1).stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"failed.csv": kept}


def test_an_export_to_a_terminal_holds_no_escapes(system, receiver, capsys, monkeypatch):
    number = system.register(system.define(receiver.url), [{"n": "\x1b]0;title\x07"}])
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_export(Client(system.url, system.token), number, format="csv")
    assert r"\x1b]0;title\x07" in capsys.readouterr().out


def test_a_wrong_address_or_token_is_one_clear_line(cli):
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert nowhere in cli("status", env={"CENTERCUT_URL": nowhere}, expect=1).stderr
    assert "token is unknown" in cli("status", env={"CENTERCUT_TOKEN": "wrong"}, expect=1).stderr
    assert "no token for" in cli("status", env={"CENTERCUT_TOKEN": ""}, expect=1).stderr


def test_a_terminal_that_lacks_a_character_gets_its_escape(system, receiver, tmp_path):
    (tmp_path / "in.csv").write_text("n,name\n1,Zoë\n")
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token, "PYTHONIOENCODING": "ascii"}
    with Shell(tmp_path) as shell:
        assert "Zo\\xeb" in shell.run("register", system.define(receiver.url), "in.csv", "--dry-run", env=env)
