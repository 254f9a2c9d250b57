"""Keeps one upload from repeating a record.

The uploads of a job are compared one after another, so each sees the one before. The job's lock, which
starts and re-registrations need, is taken only at the end, to make sure that what the comparison saw holds.
"""

from dataclasses import dataclass, replace

from asyncpg import Record

from centercut_job_mgmt.repeats import history, remedy, store
from centercut_job_mgmt.repeats.comparison import NEW, TAKEN, Common, Comparison
from centercut_job_mgmt.repeats.converted import Converted
from centercut_job_mgmt.repeats.hashing import Basis
from centercut_job_mgmt.repeats.store import keeping_alive
from centercut_shared.contracts.acceptance import Overlap, UploadOptions
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN
from centercut_shared.ledger import corrections
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, load_queries

SQL = load_queries(__file__)


class Overtaken(Exception):
    """What the comparison saw has changed. It must be rolled back, and made again."""


@dataclass(frozen=True)
class Admission:
    """What a comparison lets in of a file, or why it lets in nothing."""

    comparison: Comparison
    overlaps: list[Overlap]
    refusal: Conflict | None
    # The file, less what is skipped.
    kept: Converted

    @property
    def taken(self) -> int:
        return self.comparison.pairing.kinds.count(TAKEN) if self.overlaps else 0

    @property
    def corrects(self) -> int:
        return sum(len(seqs) for seqs, _ in self.comparison.pairing.superseded.values())


@dataclass(frozen=True)
class Guard:
    job_id: str
    id_field: str | None
    options: UploadOptions
    file: Converted

    @property
    def basis(self) -> Basis:
        return Basis.of(self.job_id, self.id_field, self.file.summary.columns)

    async def prepare(self, db: Database) -> None:
        """Makes the fingerprints that earlier files lack, in transactions that a refusal does not undo."""
        for earlier, basis in await store.missing(db, self.job_id, self.id_field, self.file.summary.columns):
            async with db.transaction() as transaction:
                await store.make_from_records(transaction, earlier, basis)

    async def exact_copy(self, transaction: Connection) -> Conflict | None:
        """The refusal of a file whose digest is that of an acceptance, however old."""
        options = self.options
        if options.allow_duplicate or (options.skip_sent and not options.strict):
            return None
        file = self.job_id, self.file.summary.digest, options.processing_date
        first = await transaction.fetchrow(SQL["first_duplicate"], *file, options.strict)
        return exact_copy(first) if first else None

    async def refuse_exact_copy(self, transaction: Connection) -> None:
        if refusal := await self.exact_copy(transaction):
            raise await self.with_remedy(transaction, refusal)

    async def admit(self, transaction: Connection) -> Admission:
        """Locks the job's other uploads out until the transaction ends, compares, and raises any refusal."""
        await transaction.execute(SQL["lock_uploads"], self.job_id, timeout=BULK_TIMEOUT_S)
        await self.refuse_exact_copy(transaction)
        admission = await self.compare(transaction)
        if admission.refusal:
            raise await self.with_remedy(transaction, admission.refusal)
        return admission

    async def with_remedy(self, transaction: Connection, refusal: Conflict) -> Conflict:
        """Adds the remedy `skip_sent`, if a trial shows that it would be accepted and is safe."""
        if refusal.code != ProblemCode.REPEATED_FILE or self.options.skip_sent:
            return refusal
        trial = replace(self, options=remedy.with_skip_sent(self.options))
        if await trial.exact_copy(transaction):
            return refusal
        admission = await trial.compare(transaction)
        compared = admission.comparison, self.basis, await self.file.prints(self.basis)
        if not admission.refusal and await remedy.is_safe(transaction, self.job_id, trial.options, *compared):
            rest = admission.kept.summary.records
            refusal.remedies = [remedy.register_the_rest(self.job_id, trial.options, rest)]
        return refusal

    async def compare(self, transaction: Connection) -> Admission:
        """Compares the file with the earlier ones, and changes no record."""
        options, summary = self.options, self.file.summary
        await keeping_alive(transaction, self.file.prints(self.basis))
        latest = await history.last_ten(transaction, self.job_id)
        for earlier, basis in await store.missing(transaction, self.job_id, self.id_field, summary.columns):
            await store.make_from_records(transaction, earlier, basis)
        comparison = await self._compare(transaction, latest)
        found = overlaps(comparison, summary.records, by_content=not self.id_field)
        kinds, kept, refusal = comparison.pairing.kinds, self.file, None
        if found and options.skip_sent and kinds.count(TAKEN) < summary.records:
            kept = await keeping_alive(transaction, self.file.without(kinds, TAKEN))
        elif found:
            refusal = repeated_records(comparison, found, self.id_field, self.file.place(kinds.find(TAKEN)))
        # Its changed rows would supersede nothing, and their originals could be sent as well.
        is_nameless_export = summary.origins.keys() == {""} and NEW in kinds[1:]
        if latest and is_nameless_export and not (self.id_field or options.allow_duplicate):
            refusal = refusal or nameless_export()
        return Admission(comparison, found, refusal, kept)

    async def record(
        self, transaction: Connection, admission: Admission, acceptance_id: int, number: int
    ) -> None:
        """Supersedes what the file corrects, and keeps its fingerprints. The job must be locked."""
        for earlier_number, (seqs, by) in sorted(admission.comparison.pairing.superseded.items()):
            earlier = admission.comparison.history.by_number[earlier_number]
            if not await corrections.supersede(transaction, earlier.id, seqs, number, by):
                raise Overtaken
        facts = admission.taken, admission.corrects, self.id_field
        await transaction.execute(SQL["compared"], acceptance_id, *facts)
        await store.keep(transaction, acceptance_id, self.basis, await admission.kept.prints(self.basis))
        await store.forget_old_contents(transaction, self.job_id, number)

    async def _compare(self, transaction: Connection, latest: list[history.Earlier]) -> Comparison:
        options = self.options
        is_lifted = options.allow_duplicate and not options.skip_sent and not self.id_field
        of_date = [each for each in latest if options.processing_date in (None, each.processing_date)]
        tries = [[] if is_lifted else of_date]
        # Whoever asks to skip what was sent means some earlier file, be it of another date.
        if options.skip_sent and of_date != latest and not self.id_field:
            tries.append(latest)
        for candidates in tries:
            any_shared = options.strict or options.skip_sent
            comparison = Comparison(transaction, self.job_id, self.id_field, self.file, any_shared=any_shared)
            await comparison.run(candidates, minds_taken_originals=not is_lifted)
            if comparison.pairing.common:
                break
        return comparison


_SHOWN_ACCEPTANCES = 10


def overlaps(comparison: Comparison, records: int, *, by_content: bool) -> list[Overlap]:
    with_taken = [common for common in comparison.repeated() if common.taken]
    return [_overlap(common, records, by_content) for common in with_taken[:_SHOWN_ACCEPTANCES]]


def repeated_records(
    comparison: Comparison, found: list[Overlap], id_field: str | None, first: str
) -> Conflict:
    """Refuses a file that has taken records. `first` is the place of the file's first taken record."""
    kinds = comparison.pairing.kinds
    taken, records = kinds.count(TAKEN), len(kinds) - 1
    what = f"have the id ({id_field}) of one that is" if id_field else "are"
    lines = [
        f"{taken:,} of these {records:,} records {what} already sent, in doubt or "
        f"still to be sent (the first is on {first}).",
        *map(_in_words, found),
    ]
    if id_field:
        lines.append("A record that is meant to go again needs a new id.")
    elif any(overlap.changed for overlap in found):
        lines.append(
            "A changed row may be one that was sent in its earlier form. Correct failed records in their "
            "export, and put new records into a file of their own."
        )
    errors = [{"field": "body", "message": _in_words(each), **each.model_dump(mode="json")} for each in found]
    return Conflict(ProblemCode.REPEATED_FILE, "\n".join(lines), errors)


def exact_copy(first: Record) -> Conflict:
    message = (
        f"These records are already registered, as acceptance {first['acceptance_no']} of "
        f"{first['processing_date']}."
    )
    named = {**first, "processing_date": first["processing_date"].isoformat()}
    return Conflict(ProblemCode.REPEATED_FILE, message, [{"field": "body", "message": message, **named}])


def nameless_export() -> Conflict:
    return Conflict(
        ProblemCode.UNNAMED_CORRECTIONS,
        f"This file is an export, but no row has a {ORIGIN_COLUMN} to say which record it corrects. Export "
        "the records again, and correct that file. If it corrects nothing, remove the centercut_ columns.",
    )


def _overlap(common: Common, records: int, by_content: bool) -> Overlap:
    earlier, equal = common.earlier, min(records, common.taken + common.unsent)
    is_copy = by_content and common.is_copy(records)
    changed = max(0, min(records, earlier.records) - equal) if is_copy else 0
    return Overlap(
        acceptance_no=earlier.acceptance_no,
        processing_date=earlier.processing_date,
        execution_id=earlier.execution_id,
        shared=common.taken,
        unsent=equal - common.taken,
        changed=changed,
        new=records - equal - changed,
    )


def _in_words(overlap: Overlap) -> str:
    unsent = f", {overlap.unsent:,} failed or given up there" if overlap.unsent else ""
    return (
        f"Beside acceptance {overlap.acceptance_no} of {overlap.processing_date}: {overlap.shared:,} shared"
        f"{unsent}, {overlap.changed:,} changed, {overlap.new:,} new."
    )
