"""Keeps one upload from repeating a record.

The uploads of a job are compared one after another, so each sees the one before. The job's lock, which
starts and re-registrations need, is taken only at the end, to make sure that what the comparison saw holds.
"""

from dataclasses import dataclass, replace

from centercut_job_mgmt.repeats import history, refusals, remedy, store
from centercut_job_mgmt.repeats.basis import Basis
from centercut_job_mgmt.repeats.comparison import Comparison
from centercut_job_mgmt.repeats.converted import Converted
from centercut_job_mgmt.repeats.pairing import NEW, TAKEN
from centercut_job_mgmt.repeats.printing import keeping_alive
from centercut_shared.contracts.acceptance import Overlap, UploadOptions
from centercut_shared.contracts.problems import Conflict, ProblemCode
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
        return refusals.exact_copy(first) if first else None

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
        found = refusals.overlaps(comparison, summary.records, by_content=not self.id_field)
        kinds, kept, refusal = comparison.pairing.kinds, self.file, None
        if found and options.skip_sent and kinds.count(TAKEN) < summary.records:
            kept = await keeping_alive(transaction, self.file.without(kinds, TAKEN))
        elif found:
            refusal = refusals.repeated_records(
                comparison, found, self.id_field, self.file.place(kinds.find(TAKEN))
            )
        # Its changed rows would supersede nothing, and their originals could be sent as well.
        is_nameless_export = summary.origins.keys() == {""} and NEW in kinds[1:]
        if latest and is_nameless_export and not (self.id_field or options.allow_duplicate):
            refusal = refusal or refusals.nameless_export()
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
