"""The three ways to post records that are compared. Each gives records a second, by the wall clock."""

import asyncio
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Barrier

import aiohttp
import asyncpg
import uvloop

from benchmarks.stub import posts_received
from tests.harness.system import System

KEYS = 10_000
JSON = {"Content-Type": "application/json"}
PGQUEUER_WORKERS = 2
PGQUEUER_BATCH = 128


def bodies(count: int) -> Iterator[bytes]:
    for n in range(count):
        yield json.dumps({"id": n, "account": f"{n * 7919 % KEYS:08}", "amount": f"{n % 900}.50"}).encode()


def checked(url: str, count: int, measure: Callable[[], float]) -> float:
    """The rate, provided that the stub received exactly `count` records."""
    stub = url.rpartition("/")[0]
    before = posts_received(stub)
    seconds = measure()
    assert posts_received(stub) - before == count
    return count / seconds


def bare_loop(url: str, count: int, threads: int, batch_size: int | None = None) -> float:
    """One process that stores nothing, with its bodies ready in memory."""
    records = list(bodies(count))
    if batch_size:
        records = [b"[%b]" % b",".join(records[at : at + batch_size]) for at in range(0, count, batch_size)]
    ready = iter(records)

    async def thread(session: aiohttp.ClientSession) -> None:
        for body in ready:
            async with session.post(url, data=body, headers=JSON) as response:
                await response.read()

    async def run() -> float:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            began = time.monotonic()
            await asyncio.gather(*(thread(session) for _ in range(threads)))
            return time.monotonic() - began

    return checked(url, count, lambda: uvloop.run(run()))


def register(system: System, url: str, count: int, **job: object) -> str:
    job_id = system.define(url, amount_field="amount", **job)
    lines = b"\n".join(bodies(count))
    headers = {"Content-Type": "application/x-ndjson"}
    system.post(f"/jobs/{job_id}/acceptances", content=lines, headers=headers)
    return job_id


def centercut(system: System, url: str, count: int, *, failed: int = 0, **job: object) -> float:
    return send(system, url, count, register(system, url, count, **job), failed)


def send(system: System, url: str, count: int, job_id: str, failed: int = 0) -> float:
    """From the call that starts the execution to the answer that it has ended."""

    def run() -> float:
        began = time.monotonic()
        execution = system.get(f"/executions/{system.start(job_id)}", wait=80)
        while execution["status"] == "running":
            execution = system.get(f"/executions/{execution['id']}", wait=80)
        assert (execution["counts"]["succeeded"], execution["counts"]["failed"]) == (
            count - failed,
            failed,
        ), execution
        return time.monotonic() - began

    return checked(url, count, run)


def pgqueuer(database_url: str, url: str, count: int, threads: int) -> float:
    """From the moment its workers are ready until they have drained the queue."""
    asyncio.run(_enqueue(database_url, count))
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(PGQUEUER_WORKERS + 1)
    arguments = database_url, url, threads // PGQUEUER_WORKERS, barrier
    workers = [context.Process(target=_work, args=arguments) for _ in range(PGQUEUER_WORKERS)]
    for worker in workers:
        worker.start()

    def run() -> float:
        barrier.wait(60)
        began = time.monotonic()
        barrier.wait(600)
        return time.monotonic() - began

    try:
        return checked(url, count, run)
    finally:
        for worker in workers:
            worker.join(10)
            worker.kill()


async def _enqueue(database_url: str, count: int) -> None:
    from pgqueuer import AsyncpgDriver, Queries

    connection = await asyncpg.connect(database_url)
    queries = Queries(AsyncpgDriver(connection))
    await queries.install()
    await queries.enqueue(["post"] * count, list(bodies(count)), [0] * count)
    await connection.execute("ANALYZE")
    await connection.close()


def _work(database_url: str, url: str, threads: int, barrier: Barrier) -> None:
    from pgqueuer import AsyncpgDriver, Job, Queries, QueueManager
    from pgqueuer.types import QueueExecutionMode

    async def run() -> None:
        manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(database_url))))
        in_flight = asyncio.Semaphore(threads)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

            @manager.entrypoint("post")
            async def post(job: Job) -> None:
                async with in_flight, session.post(url, data=job.payload, headers=JSON) as response:
                    await response.read()

            barrier.wait(60)
            await manager.run(
                batch_size=PGQUEUER_BATCH,
                max_concurrent_tasks=4 * PGQUEUER_BATCH,
                mode=QueueExecutionMode.drain,
            )
            barrier.wait(600)

    uvloop.run(run())
