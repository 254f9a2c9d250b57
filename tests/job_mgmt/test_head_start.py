"""A large file's records enter while it is still being read, and all the same: all or nothing, and once."""

import asyncio
import json
from datetime import date
from tempfile import TemporaryFile

import pytest

from centercut_job_mgmt.intake.head_start import PART_BYTES, store_while_reading
from centercut_job_mgmt.intake.registration import Registration, next_execution_id
from centercut_job_mgmt.intake.rules import read_rules
from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import IntakeRequest, Reading
from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.problems import Conflict, Invalid
from centercut_shared.platform.database import Database
from centercut_shared.platform.idempotency import RetryGuard
from centercut_shared.platform.settings import Settings
from tests.job_mgmt.files import JSONL, UNUSED_URL, assert_nothing_stored, upload

ROWS = [{"n": str(n), "memo": "x" * (PART_BYTES // 200)} for n in range(300)]
ENTERING = """
SELECT FROM pg_locks WHERE relation = 'records'::regclass AND mode = 'RowExclusiveLock'
AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
BODIES = "SELECT body FROM records WHERE execution_id = $1 ORDER BY seq"


def as_jsonl(records):
    return "\n".join(map(json.dumps, records)).encode()


class Upload:
    """Its reading halts in mid-line, until PostgreSQL has begun on the records."""

    def __init__(self, system, **job):
        self.system, self.job_id, self.execution_ids = system, system.define(UNUSED_URL, **job), []

    def send(self, records, *, key=None, fault=None):
        return asyncio.run(self._send(records, key, fault))

    async def _send(self, records, key, fault):
        settings = Settings(database_url=self.system.database_url, token="unused")
        async with Database(settings, size=2) as db:
            rules = await read_rules(db, self.job_id)
            self.execution_ids.append(await next_execution_id(db))
            intake = IntakeRequest(Reading(format="jsonl"), rules, self.execution_ids[-1], 2**32)
            with TemporaryFile(buffering=0) as rows:
                reading = self._read(db, intake, records, rows, fault)
                retry = RetryGuard(self.job_id, key)
                return await store_while_reading(db, self.job_id, intake, reading, rows, retry, "test")

    async def _read(self, db, intake, records, rows, fault):
        with TemporaryFile() as content, TemporaryFile() as converted:
            content.write(as_jsonl(records))
            content.seek(0)
            summary = convert(intake, content, converted)
            converted.seek(0)
            rows.write(converted.read(PART_BYTES + 100))
            async with asyncio.timeout(30):
                while not await db.fetch(ENTERING):
                    await asyncio.sleep(0.01)
            if fault:
                raise fault
            rows.write(converted.read())
        return Registration(self.job_id, UploadOptions(), date(2026, 3, 4), intake, summary)

    def stored(self):
        """The records of each call."""
        found = (self.system.sql(BODIES, each) for each in self.execution_ids)
        return [[json.loads(row["body"]) for row in rows] for rows in found]


@pytest.mark.parametrize("late", [{}, {"late": "field"}])
def test_each_record_is_stored_once_and_known_again(system, late):
    large, records = Upload(system), ROWS[:100] + [row | late for row in ROWS[100:]]
    large.send(records)
    with pytest.raises(Conflict) as refusal:
        large.send([*records[:-1], {"n": "new", "memo": ""}])
    assert refusal.value.errors[0]["shared"] == len(records) - 1
    assert large.stored() == [records, []]
    small = upload(system, large.job_id, as_jsonl(records[-3:]), JSONL, expect=409)
    assert small["errors"][0]["shared"] == 3


def test_a_late_fault_leaves_nothing(system):
    large = Upload(system, id_field="n")
    with pytest.raises(Invalid, match="row of totals"):
        large.send(ROWS, fault=Invalid("looks like a row of totals"))
    with pytest.raises(Invalid, match="line 301, n: '0' is also the id on line 1"):
        large.send([*ROWS, ROWS[0]])
    assert large.stored() == [[], []]
    assert_nothing_stored(system, large.job_id)


def test_a_retry_gets_the_first_answer_and_leaves_no_records_of_its_own(system):
    large = Upload(system)
    assert large.send(ROWS, key="nightly") == large.send(ROWS, key="nightly")
    assert large.stored() == [ROWS, []]


def test_a_refusal_keeps_the_fingerprints_that_earlier_files_lacked(system):
    large = Upload(system)
    first = upload(system, large.job_id, as_jsonl(ROWS[-1:]), JSONL)
    system.redefine(f"/jobs/{large.job_id}", id_field="n")
    with pytest.raises(Conflict):
        large.send(ROWS)
    kept = "SELECT FROM fingerprint_sets JOIN executions e USING (acceptance_id) WHERE e.id = $1 AND of_ids"
    assert system.sql(kept, first["execution_id"])
    assert large.stored() == [[]]
