"""`centercut apply`, and YAML's traps."""

import pytest

DEFINITIONS = """
triggers:
  "chain:y-outer": {after: ["job:007"]}
chains:
  y-outer: {steps: [{split: [["chain:y-inner"], [{run: "batch:y-call"}]]}]}
  y-inner: {steps: ["job:1e3"]}
x-common: &common {online_service: y-service, threads: 2}
jobs:
  007:
    <<: *common
    name: no
    lv2: 1.10
    lv3: 2026-01-31
    enabled: no
    threads: 3
    input_dto: y.In
    exec_param: 0755
    reprocess_wait_minutes: 0.50
    reprocess_error_codes: [007, 1.10, 51, on, 12E3]
    auto_execution: window
    auto_window: {start: 22:00, end: 06:00, time_zone: Asia/Seoul}
    subsequent: {when: always, batch_job: y-call}
  1e3: {<<: *common, name: other}
batch_jobs:
  y-call: {kind: http, url: "http://localhost:1/"}
dtos:
  y.In: {type: object, properties: {amount: {type: number, minimum: 0.50}}}
online_services:
  y-service: {url: "http://localhost:1/", body: {fee: 1.50, country: NO, urgent: true, to: "{account}"}}
"""


def test_sections_are_applied_in_dependency_order_with_values_as_written(cli, system):
    for _ in range(2):
        assert cli("apply", "-f", "-", input=DEFINITIONS).stdout.count("applied") == 8
    job = system.get("/jobs/007")
    as_written = {"name": "no", "lv2": "1.10", "lv3": "2026-01-31", "exec_param": "0755", "enabled": False}
    assert job == job | as_written | {"threads": 3, "reprocess_wait_minutes": 0.5}
    assert job["reprocess_error_codes"] == ["007", "1.10", "51", "on", "12E3"]
    assert (job["auto_window"]["start"], job["auto_window"]["end"]) == ("22:00", "06:00")
    body = system.get("/online-services/y-service")["body"]
    assert body == {"fee": 1.5, "country": "NO", "urgent": True, "to": "{account}"}


BOMB = "x-0: &0 [a, a]\n" + "".join(f"x-{n}: &{n} [*{n - 1}, *{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("job: {}", "job is not a section"),
        ("jobs: [A]", "must map each name"),
        ("jobs:\n  A: {}\n  A: {}", "line 3: A is given twice"),
        ("jobs: {A: {name: x", "not valid YAML"),
        ("", "must be a mapping"),
        ("online_services:\n  a:\n    body:\n      to: {account}", "line 4: put quotes around a {field}"),
        ("jobs: {A/acceptances: {}}", "is not a valid name"),
        ("chains: {a: {steps: ['chain:b']}, b: {steps: ['chain:a']}}", "run one another"),
        ("jobs: {A: {name: x, online_service: y, thread: 2}}", "thread: unknown field"),
        ("jobs: {A: {name: x, threads: 0}}", "faults:\n  online_service: Field required\n  threads:"),
        ("x-a: &a [*a]", "levels of nesting"),
        pytest.param("[" * 5000, "levels deep", id="deep"),
        pytest.param(BOMB, "500,000 values", id="aliases"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(cli, text, message):
    assert message in cli("apply", "-f", "-", input=text, expect=1).stderr
