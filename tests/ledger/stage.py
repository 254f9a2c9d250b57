"""One running execution, with its driver and its nodes' writers in this process.

No heartbeat runs: a test says who has fallen silent, and so waits for no lease.
"""

from centercut_main_service.driver.lane_queue import LaneQueue
from centercut_processing_service.walk.claim import Claim
from centercut_processing_service.walk.journal_writer import JournalWriter
from centercut_shared.contracts.chunk import ChunkOrder
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import journal, lanes
from centercut_shared.platform.database import Database
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import in_background
from centercut_shared.platform.settings import Settings

EXECUTION, LEASE_S = 1, 600
SUCCESS = Verdict("succeeded", 200)
_DEFINE = """
INSERT INTO online_services (code, spec) VALUES ('bank', '{}');
INSERT INTO jobs (id, online_service, spec) VALUES ('PAY', 'bank', '{}');
INSERT INTO acceptances (job_id, acceptance_no, processing_date) VALUES ('PAY', 1, current_date)
"""
_START = """
INSERT INTO executions (id, acceptance_id, job_id, total, status, owner_id, plan)
VALUES ($1, 1, 'PAY', $2, 'running', $3, $4)
"""
_REGISTER = """
INSERT INTO records (execution_id, seq, key, lane, amount, body)
SELECT $1, seq, key, ascii(key), seq, '{}' FROM unnest($2::integer[], $3::text[]) AS given (seq, key)
"""


class Stage:
    @classmethod
    async def open(cls, stack, url):
        self = cls()
        self._stack, self.url = stack, url
        self.db = await self._connect(url, size=3)
        self.driver = await self.lease("driver")
        return self

    async def _connect(self, url, **options):
        settings = Settings(database_url=url, token="unused")
        return await self._stack.enter_async_context(Database(settings, **options))

    async def lease(self, name):
        """Of a process that has been heard steadily for two leases."""
        lease = Lease(self.db, name, LEASE_S)
        await lease.renew()
        await self.backdate(lease, "steady_since", leases=2)
        return lease

    async def backdate(self, lease, column="beat_at", *, leases=1.1):
        query = f"UPDATE owners SET {column} = now() - make_interval(secs => $2) WHERE id = $1"
        await self.db.execute(query, lease.owner_id, leases * LEASE_S)

    async def node(self, name="node", url=None, **options):
        writer = JournalWriter(
            await self._connect(url or self.url, size=1, **options), await self.lease(name), name
        )
        await self._stack.enter_async_context(in_background(writer.run()))
        return writer

    async def start(self, records, hosts=(), **service):
        """`records` is a string, with a letter for each record's key; or else the seqs of a parallel job."""
        self.by_key = isinstance(records, str)
        seqs, keys = (range(1, len(records) + 1), list(records)) if self.by_key else (records, None)
        job, service = {"name": "Pay", "online_service": "bank"}, {"url": "http://localhost/", **service}
        plan = Plan(job_id="PAY", round_no=1, by_key=self.by_key, job=job, service=service, uuid_keys=True)
        async with self.db.transaction() as transaction:
            await transaction.execute(_DEFINE)
            await transaction.execute(
                _START, EXECUTION, len(seqs), self.driver.owner_id, plan.model_dump(mode="json")
            )
            await transaction.execute(_REGISTER, EXECUTION, list(seqs), keys)
            await lanes.make_once(transaction, EXECUTION, by_key=self.by_key, joins=lambda _: dict(hosts))
        return await self.queue(self.driver)

    async def queue(self, driver):
        queue = LaneQueue(self.db, EXECUTION, driver.owner_id, self.by_key)
        await queue.load()
        return queue

    async def thread(self, writer, lane):
        """A claim on the lane as the driver knows it, and the records that lie ahead, by seq."""
        order = ChunkOrder(EXECUTION, 0, 0, lane.number, lane.turn, lane.cursor, lane.remaining, 10_000)
        records = await journal.read_chunk(self.db, order, by_key=self.by_key)
        return Claim(writer, order), {record["seq"]: record for record in records}

    async def outcomes(self, column="state"):
        return dict(await self.db.fetch(f"SELECT seq, {column} FROM outcomes"))

    async def row(self, lane, columns="owner_id, mark, cursor, remaining"):
        return tuple(await self.db.fetchrow(f"SELECT {columns} FROM lanes WHERE lane = $1", lane.number))


async def take(queue, threads=1, limit=10_000):
    return await queue.take(threads, limit, None)


async def send(claim, record, verdict=SUCCESS):
    """What a thread does around a call. The outcome is stored with whatever it writes next."""
    await claim.mark(record["seq"])
    claim.note(record, verdict)
    claim.advance(record["seq"])
