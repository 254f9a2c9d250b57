"""Registers one job's results as the input of another. Each record is handed to a job once.

The results are written out as a file of JSON Lines, which then passes every check that an upload does.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import BinaryIO, Self

import msgspec
from asyncpg import Record
from fastapi import Response

from centercut_job_mgmt.intake.dry_run import dry_run
from centercut_job_mgmt.intake.registration import Registration, check_control_totals, next_execution_id
from centercut_job_mgmt.intake.upload import parse, read_rules, spool_files, unless_draining
from centercut_job_mgmt.parsing.messages import ParseRequest, Reading, Rules, Summary
from centercut_job_mgmt.repeats.comparison import Upload
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.handover import RegisterOptions, spans_of
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.contracts.remedies import Need, Remedy
from centercut_shared.ledger import corrections, lookup
from centercut_shared.lifecycle.destination import destination_of
from centercut_shared.platform.access import ROOT, Caller
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, load_queries
from centercut_shared.platform.departments import Reach
from centercut_shared.platform.idempotency import RetryGuard
from centercut_shared.platform.runtime import Runtime

SQL = load_queries(__file__)
_AT_ONCE = 2000
_LINK_COLUMNS = (
    *("execution_id", "seq", "job_id"),
    *("source_acceptance_id", "source_seq", "source_execution_id", "attempt"),
)
_fields_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_NULL = msgspec.Raw(b"null")


class _Overtaken(Exception):
    """Another call has taken records of the same job meanwhile, so the results must be read again."""


async def refuse_file_for_undo(db: Database, job_id: str) -> None:
    """Only a record that came from its original can make that `returned`, and is sure to come once."""
    if undoes := await db.fetchval(SQL["undoes"], job_id):
        raise Conflict(
            ProblemCode.UNDO_TAKES_NO_FILE,
            f"This file was not registered. Job {job_id} undoes {undoes}, and takes its input only from that "
            f"job: name one of its acceptances, as in from={undoes}/7.",
        )


async def register_results(
    runtime: Runtime,
    caller: Caller,
    reach: Reach,
    job_id: str,
    options: RegisterOptions,
    retry: RetryGuard,
    if_match: str | None,
) -> Acceptance | Response:
    while True:
        with suppress(_Overtaken):
            handover = await Handover.checked(runtime.db, reach, job_id, options)
            return await handover.register(runtime, caller, retry, if_match)


@dataclass
class Handover:
    job_id: str
    options: RegisterOptions
    rules: Rules
    # The acceptance that gives the records, and what the two jobs have been handed so far.
    source: Record
    is_undo: bool
    # The earlier records that new ones take the place of: by their acceptance, their seqs and the new seqs.
    replaced: dict[int, tuple[list[int], list[int]]] = field(default_factory=dict)

    @classmethod
    async def checked(cls, db: Database, reach: Reach, job_id: str, options: RegisterOptions) -> Self:
        rules, (source_job, _, number) = await read_rules(db, job_id), (options.source or "").partition("/")
        reach.require("from", f"job:{source_job}")
        source = await db.fetchrow(SQL["source"], source_job, int(number), job_id)
        if source is None:
            raise Invalid.field("from", f"job {source_job} has no acceptance {number}")
        job, giver = Job.to_act_on(source["receiver"]), Job.from_stored(source["giver"])
        if source["purged_at"]:
            raise Conflict(
                ProblemCode.PURGED, f"Acceptance {options.source} is purged: its records are gone."
            )
        if job.undoes not in (None, source_job):
            raise Invalid.field("from", f"job {job_id} undoes {job.undoes}, and takes no other job's records")
        is_same_call = (job.online_service, job.exec_param) == (giver.online_service, giver.exec_param)
        is_same_call |= destination_of(job, OnlineService.from_stored(source["receivers_service"])) == (
            destination_of(giver, OnlineService.from_stored(source["givers_service"]))
        )
        if job_id == source_job or (is_same_call and not options.allow_duplicate):
            raise Conflict(
                ProblemCode.REPEATED_FILE,
                f"Nothing was registered. Job {job_id} makes the very call that these records have been "
                "through, so each would be applied twice.",
            )
        return cls(job_id, options, rules, source, is_undo=job.undoes is not None)

    async def register(
        self, runtime: Runtime, caller: Caller, retry: RetryGuard, if_match: str | None
    ) -> Acceptance | Response:
        db, options, max_bytes = runtime.db, self.options.of_upload, runtime.settings.max_upload_bytes
        # That the records are new is known here. Only beside uploaded files is there anything to guess.
        options.allow_duplicate |= not self.source["has_uploads"]
        usual_day = runtime.settings.today() if self.is_undo else self.source["processing_date"]
        day, actor = options.processing_date or usual_day, await self._actor(db, caller)
        execution_id = 0 if options.dry_run else await next_execution_id(db)
        async with spool_files() as (results, rows):
            with TemporaryFile() as links:
                async with unless_draining(runtime.draining):
                    if not await self.write_results(db, execution_id, results, links):
                        return await self._first_answer(db, retry)
                    reading = Reading(format="jsonl", totals_row="none")
                    summary = await _parse(
                        ParseRequest(reading, self.rules, execution_id, max_bytes), results, rows
                    )
                check_control_totals(options, summary)
                as_a_file = self.job_id, options, day, self.rules, execution_id, summary, rows, if_match
                handed = _Handed(*as_a_file, handover=self, links=links)
                return await (
                    dry_run(db, caller, handed) if options.dry_run else handed.store(db, retry, actor)
                )

    async def _actor(self, db: Database, caller: Caller) -> str:
        """A chain's step acts under its run's name, so that whoever started the chain cannot approve it."""
        if self.options.run_id is None:
            return caller.name
        attempt = await db.fetchval(SQL["attempt_of_run"], self.options.run_id) if caller == ROOT else None
        if attempt is None:
            raise Invalid.field("run_id", "is set only by centercut itself")
        return f"run {self.options.run_id} (attempt {attempt})"

    async def _first_answer(self, db: Database, retry: RetryGuard) -> Acceptance:
        """With nothing left to take, a retried call gets its first answer, and any other is refused."""

        async def refuse() -> Acceptance:
            raise Conflict(
                ProblemCode.NOTHING_TO_HAND_OVER,
                f"Nothing was registered. Each record of {self.options.source} that was asked for is neither "
                f"succeeded nor accepted, or has been handed over before.",
            )

        async with db.transaction() as transaction:
            return await retry.once(transaction, self.call, Acceptance, refuse)

    @property
    def call(self) -> str:
        """What a retry must repeat. It finds other records left, and is still the same call."""
        return self.options.model_dump_json(exclude_defaults=True)

    async def write_results(self, db: Database, execution_id: int, results: BinaryIO, links: BinaryIO) -> int:
        """Writes each record on the line of its number, and its link as a row for COPY. Returns how many."""
        conditions, line, count = self._conditions(), 0, 0
        for span in self._spans():
            async with db.transaction() as transaction:
                await transaction.execute(SQL["plan_for_look_ups"])
                found = await transaction.fetch(
                    SQL["results"],
                    *(self.source["id"], *span, self.job_id, self.is_undo),
                    *conditions,
                    timeout=BULK_TIMEOUT_S,
                )
            lines, link_rows = [], []
            for row in filter(self._may_be_handed, found):
                if (record := self._record(row)) is not None:
                    count += 1
                    lines.append(b"\n" * (row["seq"] - line - 1) + record + b"\n")
                    link = execution_id, count, self.job_id, *row["original"], (row["attempt"] or 0) + 1
                    link_rows.append("\t".join(map(str, link)) + "\n")
                    line = row["seq"]
                    if row["attempt"]:
                        earlier, own = self.replaced.setdefault(row["handed_to"], ([], []))
                        earlier.append(row["handed_as"])
                        own.append(count)
            await asyncio.to_thread(results.write, b"".join(lines))
            await asyncio.to_thread(links.write, "".join(link_rows).encode())
        results.seek(0)
        return count

    def _spans(self) -> Iterator[tuple[int, int]]:
        """The numbers that were asked for, in order and in short ranges that do not overlap."""
        total, done = self.source["total"], 0
        for first, last in sorted(spans_of(self.options.records)) if self.options.records else [(1, total)]:
            if last > total:
                raise Invalid.field("records", f"acceptance {self.options.source} has only {total:,} records")
            for start in range(max(first, done + 1), last + 1, _AT_ONCE):
                yield start, min(start + _AT_ONCE - 1, last)
            done = max(done, last)

    def _conditions(self) -> tuple[list[str], list[str], str | None]:
        """The names and values of `where`, and the field that is compared as a number."""
        names, values = [], []
        for name, _, value in (condition.partition("=") for condition in self.options.where):
            if not name.startswith(lookup.CAPTURED):
                name = lookup.require_column("where", name.strip(), self.source["columns"])
            elif name.removeprefix(lookup.CAPTURED) not in self.source["captures"]:
                raise Invalid.field("where", f"the online service captures no value {name!r}")
            names.append(name)
            values.append(value.strip(" "))
        return names, values, self.source["amount_field"]

    def _may_be_handed(self, row: Record) -> bool:
        """A record that this job has not applied goes again if that is asked for, or as its correction."""
        is_wanted_again = self.options.again or row["is_corrected_since"]
        return not row["attempt"] or (is_wanted_again and row["handed_state"] in corrections.CAN_BE_SENT)

    def _record(self, row: Record) -> bytes | None:
        """The record with its captured values. A field of the same name never stands in for a missing one."""
        if row["erased"]:
            if self.options.leave_out_incomplete:
                return None
            raise Conflict(
                ProblemCode.ERASED,
                f"Nothing was registered. Record {row['seq']} of {self.options.source} is erased, so job "
                f"{self.job_id} cannot make its call. Settle that payment by hand; "
                "leave_out_incomplete=true takes the rest.",
            )
        record, names = _fields_of(row["body"]), self.source["captures"]
        captured = {
            name: value for name, value in _fields_of(row["captured"] or "{}").items() if value != _NULL
        }
        for missing in set(names) - captured.keys():
            if self.options.leave_out_incomplete and missing in self.rules.service_fields:
                return None
            record.pop(missing, None)
        return msgspec.json.format(msgspec.json.encode(record | captured), indent=-1)


async def _parse(order: ParseRequest, results: BinaryIO, rows: BinaryIO) -> Summary:
    try:
        return await parse(order, results, rows)
    except Invalid as refusal:
        refusal.detail += (
            "\nEach line is the record of that number in the other job's acceptance. One that was settled "
            "without its reply has no captured values; leave_out_incomplete=true takes the rest."
        )
        raise


@dataclass(frozen=True, kw_only=True)
class _Handed(Registration):
    """A registration that commits together with the links from its records to their originals."""

    handover: Handover
    links: BinaryIO

    @property
    def call(self) -> str:
        return self.handover.call

    def remedies(self, refusal: Conflict) -> Sequence[Remedy]:
        return [remedy for remedy in refusal.remedies if Need.FILE not in remedy.needs]

    async def _write(self, transaction: Connection, upload: Upload, actor: str) -> Acceptance:
        await self._link_records(transaction)
        try:
            acceptance = await super()._write(transaction, upload, actor)
        except Conflict as refusal:
            refusal.remedies = self.remedies(refusal)
            raise
        await self._link_acceptance(transaction)
        source, facts = (
            self.handover.source,
            acceptance.model_dump(include={"job_id", "acceptance_no", "records"}),
        )
        giver = f"jobs/{source['job_id']}/acceptances/{source['acceptance_no']}"
        await audit(transaction, actor, "hand_over", giver, after=facts)
        return acceptance

    async def _link_records(self, transaction: Connection) -> None:
        source, job_id = self.handover.source, self.handover.job_id
        await transaction.execute(SQL["lock_results"], source["job_id"], timeout=BULK_TIMEOUT_S)
        now = await transaction.fetchrow(SQL["source"], source["job_id"], source["acceptance_no"], job_id)
        if now is None or any(now[name] != source[name] for name in ("handovers", "purged_at", "receiver")):
            raise _Overtaken
        self.links.seek(0)
        await transaction.copy_to_table(
            "handed_records", source=self.links, columns=_LINK_COLUMNS, timeout=BULK_TIMEOUT_S
        )

    async def _link_acceptance(self, transaction: Connection) -> None:
        handover = self.handover
        link = self.execution_id, handover.source["id"], handover.is_undo
        number = await transaction.fetchval(SQL["link_acceptance"], *link)
        for earlier_id, pairs in sorted(handover.replaced.items()):
            # The comparison by id may have superseded some already.
            query = SQL["not_yet_superseded"]
            seqs, by, is_taken = await transaction.fetchval(
                query, earlier_id, *pairs, number, timeout=BULK_TIMEOUT_S
            )
            if is_taken or (
                seqs and not await corrections.supersede(transaction, earlier_id, seqs, number, by)
            ):
                raise _Overtaken
