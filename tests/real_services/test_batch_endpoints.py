"""Batches against servers that others wrote: Kinto, and Amazon SQS as moto plays it. Their stores judge."""

import asyncio
import json
from contextlib import ExitStack, contextmanager

import asyncpg
import boto3
import httpx

from tests.harness.postgres import new_database, sql
from tests.harness.waiting import free_port, until
from tests.real_services import servers

DEBITS = "/buckets/bank/collections/debits"
THREADS, SIZE, COUNT = 2, 10, 120
_WAITING = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


@contextmanager
def writes_held(database_url):
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(database_url))
        runner.run(connection.execute("BEGIN; LOCK objects IN EXCLUSIVE MODE"))
        yield lambda calls: until(lambda: sql(database_url, _WAITING)[0][0] >= calls)
        runner.run(connection.close())


def test_kinto_has_each_success_once_though_it_and_a_node_are_killed(new_system, postgres, tmp_path):
    """Its records get ids of its own, so one that came twice would be there twice."""
    system = new_system(nodes=1, env={"CENTERCUT_LEASE_S": "3"})
    database_url, port = new_database(postgres), free_port()
    envelope = {"defaults": {"method": "POST", "path": f"{DEBITS}/records"}, "requests": "{items}"}
    service = {
        # Left to itself, Kinto may stamp two records with one millisecond. It then rolls back a whole
        # batch, and still answers 201 for the other items.
        "body": {"body": {"data": {"n": "{n}", "last_modified": "{n}", "cents": "{amount|minor}"}}},
        "batch": {"size": SIZE, "body": envelope, "results": "/responses", "status": "/status"},
        "capture": {"id": "/body/data/id"},
    }
    job = system.define(
        f"http://127.0.0.1:{port}/v1/batch", service, threads=THREADS, pace="fixed", currency="EUR"
    )
    system.register(job, [{"n": n, "amount": "-1" if n % 7 == 0 else f"{n}.5"} for n in range(1, COUNT + 1)])

    with ExitStack() as first, ExitStack() as second:
        url = first.enter_context(servers.kinto(tmp_path, database_url, port)) + "/v1"
        api, to_all = httpx.Client(base_url=url, trust_env=False), {"write": ["system.Everyone"]}
        api.put("/buckets/bank", json={"permissions": to_all}).raise_for_status()
        api.put(
            DEBITS, json={"data": {"schema": {"properties": {"cents": {"minimum": 1}}}}}
        ).raise_for_status()
        with writes_held(database_url) as wait_for_calls:
            execution_id = system.start(job)
            wait_for_calls(THREADS)
            first.close()
            # The calls of the killed Kinto still wait in the database.
            second.enter_context(servers.kinto(tmp_path, database_url, port))
            wait_for_calls(THREADS + 1)
            system.nodes[0].kill()
        system.nodes[0].start()
        execution = system.wait(execution_id)
        stored = api.get(f"{DEBITS}/records").json()["data"]

    by_number = {record["n"]: record for record in stored}
    assert len(by_number) == len(stored)
    for line in (lines := system.export(execution_id)):
        n, record = line["seq"], by_number.get(line["seq"])
        if line["state"] == "succeeded":
            assert (record["id"], record["cents"]) == (line["captured"]["id"], n * 100 + 50)
        elif line["state"] != "in_doubt":
            assert (line["state"], n % 7, record) == ("failed", 0, None)
    # The node was killed during a try, which holds one record. That may be one that Kinto refuses.
    lost = [line["seq"] for line in lines if line["error_code"] == "NODE_LOST"]
    assert any(n in by_number or n % 7 == 0 for n in lost), "the call of the killed node was carried out"
    assert execution["counts"]["in_doubt"] in range(THREADS * SIZE + 1, 2 * THREADS * SIZE + 1)


def test_sqs_takes_signed_batches_and_lists_only_its_failures(new_system, tmp_path):
    with servers.moto(tmp_path, unchecked_calls=3) as url:

        def client(service, key_id="none", secret="none"):
            keys = {"aws_access_key_id": key_id, "aws_secret_access_key": secret}
            return boto3.client(service, "eu-west-1", endpoint_url=url, **keys)

        iam, everything = client("iam"), {"Effect": "Allow", "Action": "*", "Resource": "*"}
        iam.create_user(UserName="night")
        policy = json.dumps({"Version": "2012-10-17", "Statement": [everything]})
        iam.put_user_policy(UserName="night", PolicyName="all", PolicyDocument=policy)
        key = iam.create_access_key(UserName="night")["AccessKey"]
        sqs = client("sqs", key["AccessKeyId"], key["SecretAccessKey"])
        queue = sqs.create_queue(QueueName="debits")["QueueUrl"]
        system = new_system(
            nodes=1, env={"CENTERCUT_SECRET_AWS": key["SecretAccessKey"], "CENTERCUT_SECRET_OLD": "old"}
        )

        def run(secret):
            aws = {"region": "eu-west-1", "service": "sqs", "key_id": key["AccessKeyId"], "key": secret}
            service = {
                "headers": {
                    "Content-Type": "application/x-amz-json-1.0",
                    "X-Amz-Target": "AmazonSQS.SendMessageBatch",
                },
                "sign": {"aws_sigv4": aws},
                "body": {"Id": "r{n}", "MessageBody": "débit {n}", "DelaySeconds": "{delay}"},
                "batch": {
                    "size": SIZE,
                    "body": {"QueueUrl": queue, "Entries": "{items}"},
                    "results": "/Failed",
                    "key": {"field": "/Id", "equals": "r{n}"},
                    "unlisted": "succeeded",
                },
                "replies": [{"field": "/SenderFault", "equals": True, "is": "failed", "code_field": "/Code"}],
            }
            records = [{"n": n, "delay": 9999 if n in (4, 5, 21) else 0} for n in range(1, 26)]
            return system.export(system.run(system.define(url, service, threads=THREADS), records)["id"])

        wrongly_signed, lines, queued = run("${CENTERCUT_SECRET_OLD}"), run("${CENTERCUT_SECRET_AWS}"), []
        while messages := sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages"):
            queued += [message["Body"] for message in messages]

    assert {(line["state"], line["http_status"]) for line in wrongly_signed} == {("in_doubt", 403)}
    assert sorted(queued) == sorted(f"débit {line['seq']}" for line in lines if line["state"] == "succeeded")
    assert {line["seq"]: line["state"] for line in lines if line["state"] != "succeeded"} == dict.fromkeys(
        (4, 5, 21), "failed"
    )
