"""Ends the chunks of a node that was told to end, and cannot store what they have learnt."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.chunk import Chunk
from centercut_processing_service.walk.journal_writer import JournalWriter
from centercut_shared.contracts.chunk import ChunkOrder, Trouble

log = logging.getLogger(__name__)
_LOOK_EVERY_S = 0.25


class GivingUp:
    def __init__(self, journal: JournalWriter, grace_s: float) -> None:
        self._journal = journal
        self._grace_s = grace_s
        self._scopes: set[asyncio.Timeout] = set()
        self._chunks: dict[asyncio.Timeout, tuple[Chunk, ChunkOrder]] = {}
        self._logged: set[tuple[int, int]] = set()

    @asynccontextmanager
    async def scope(self, order: ChunkOrder) -> AsyncIterator[Callable[[Chunk], None]]:
        """Around all work on an order. Its chunk, once there is one, is to be passed to the function."""
        scope = asyncio.timeout(None)

        def watch(chunk: Chunk) -> None:
            self._chunks[scope] = chunk, order

        try:
            async with scope:
                self._scopes.add(scope)
                yield watch
        except TimeoutError:
            if not scope.expired():
                raise
            raise Interrupted(Trouble.LOST) from None
        finally:
            self._scopes.discard(scope)
            self._chunks.pop(scope, None)

    async def watch_drain(self, draining: asyncio.Event) -> None:
        """Logs as soon as the database is missed: whoever sent the signal may not wait out the grace."""
        await draining.wait()
        deadline = time.monotonic() + self._grace_s
        while True:
            if self._journal.is_stalled:
                self._log_answers()
                if time.monotonic() >= deadline:
                    self._end_chunks()
            await asyncio.sleep(_LOOK_EVERY_S)

    def _log_answers(self) -> None:
        """A thread's earlier answers were stored with its later marks. The reply itself stays out."""
        for chunk, order in self._chunks.values():
            for seq, verdict in chunk.last_call:
                if (order.execution_id, seq) in self._logged:
                    continue
                self._logged.add((order.execution_id, seq))
                answer = {
                    "state": verdict.state,
                    "http_status": verdict.http_status,
                    "code": verdict.error_code,
                }
                log.error(
                    "outcome may not be stored",
                    extra={"execution_id": order.execution_id, "seq": seq, **answer},
                )

    def _end_chunks(self) -> None:
        if self._scopes:
            log.error("gave up waiting for the database", extra={"chunks": len(self._scopes)})
        while self._scopes:
            self._scopes.pop().reschedule(0)
