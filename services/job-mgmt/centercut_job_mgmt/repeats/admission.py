"""Decides what a comparison lets in of a file, says why where it lets in nothing, and stores the result.

The uploads of a job are compared one after another, so each sees the one before. The job's lock, which
starts and re-registrations need, is taken only at the end, to make sure that what the comparison saw holds.
"""

import hashlib
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from centercut_job_mgmt.repeats import differences, store
from centercut_job_mgmt.repeats.comparison import Comparison, Upload
from centercut_job_mgmt.repeats.history import Earlier
from centercut_job_mgmt.repeats.pairing import CORRECTION, NEW, TAKEN, Common
from centercut_job_mgmt.repeats.rows import UploadedRows
from centercut_job_mgmt.repeats.store import SQL, in_thread, keeping_alive
from centercut_shared.contracts.acceptance import ChangedRow, ComparedRow, Overlap, RowKind
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.contracts.remedies import Action, Need, Remedy
from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN
from centercut_shared.ledger import corrections
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database

_SHOWN_ACCEPTANCES, _TOLD_ROWS = 10, 3


class Overtaken(Exception):
    """What the comparison saw has changed. It must be rolled back, and made again."""


async def prepare(db: Database, upload: Upload) -> None:
    """Makes the fingerprints that earlier files lack, in transactions that a refusal does not undo."""
    async with db.transaction() as transaction:
        lacking = await Comparison(transaction, upload).lacking_fingerprints()
    for earlier, basis in lacking:
        async with db.transaction() as transaction:
            await store.make(transaction, earlier, basis)


async def admit(transaction: Connection, upload: Upload) -> "Admission":
    """Locks the job's other uploads out until the transaction ends, compares, and raises any refusal."""
    await transaction.execute(SQL["lock_uploads"], upload.job_id, timeout=BULK_TIMEOUT_S)
    admission = await Admission.of(transaction, upload)
    if admission.refusal:
        raise admission.refusal
    return admission


@dataclass
class Admission:
    """What a comparison lets in of a file, or why it lets in nothing."""

    comparison: Comparison
    # The file, less what is left out.
    kept: UploadedRows
    taken: int
    corrects: int
    changed_after_sending: int = 0
    overlaps: list[Overlap] = field(default_factory=list)
    rows: list[ComparedRow] = field(default_factory=list)
    proposed_match: list[list[str]] = field(default_factory=list)
    # The acceptances that may have sent, in a changed form, cancelled records that the file has.
    stand_ins: list[Common] = field(default_factory=list)
    refusal: Conflict | None = None

    @classmethod
    async def of(cls, transaction: Connection, upload: Upload) -> "Admission":
        """Compares the file, and changes no record. A fault of the file itself is raised."""
        file, comparison = upload.file, Comparison(transaction, upload)
        for fields, role in (upload.rules.id_fields, "the job's id_field"), (upload.match, "in match"):
            if fields:
                await keeping_alive(transaction, file.require_ids(fields, role))
        await comparison.run()
        pairing = comparison.pairing
        for row, other in pairing.named_twice.items():
            advice = "keep one of the two, or empty this cell if the row is a record of its own"
            raise file.invalid([(row, ORIGIN_COLUMN, f"is the same record as {file.place(other)}; {advice}")])
        admission = cls(comparison, file, pairing.count(TAKEN), pairing.count(CORRECTION))
        await admission._judge(await admission._describe())
        if admission.taken and not admission.refusal:
            rest = file.without(lambda row: pairing.kinds[row] == TAKEN)
            admission.kept = await keeping_alive(transaction, rest)
        return admission

    @property
    def etag(self) -> str:
        """Stands for the very rows that would be registered."""
        kinds = b"" if self.kept is self.comparison.upload.file else self.comparison.pairing.kinds
        left_out = kinds.replace(bytes([CORRECTION]), bytes([NEW]))
        return f'"{hashlib.sha256(self.kept.summary.digest + left_out).hexdigest()[:32]}"'

    @property
    def facts(self) -> dict[str, Any]:
        """What an acceptance shows of its comparison. It holds no value of a record."""
        changed = [
            ChangedRow(seq=row.seq, line=row.line, fields=[each.field for each in row.changes]).model_dump()
            for row in self.rows
            if row.kind == RowKind.CHANGED_AFTER_SENDING and row.seq
        ]
        counts = {"skipped": self.taken, "corrects": self.corrects}
        return counts | {"changed_after_sending": self.changed_after_sending, "changed_rows": changed}

    async def record(self, transaction: Connection, acceptance_id: int, number: int) -> None:
        """Supersedes what the file corrects, and keeps its fingerprints. The job must be locked."""
        comparison, upload = self.comparison, self.comparison.upload
        superseded = defaultdict[int, tuple["array[int]", "array[int]"]](lambda: (array("i"), array("i")))
        for row in comparison.pairing.rows(CORRECTION):
            earlier_id, seq = comparison.pairing.record_of(row)
            superseded[earlier_id][0].append(seq)
            superseded[earlier_id][1].append(row)
        for earlier_id, (seqs, rows) in sorted(superseded.items()):
            if not await corrections.supersede(transaction, earlier_id, seqs, number, rows):
                raise Overtaken
        # Reconciliation relies on a field that is noted here never being sent twice.
        ids, facts = upload.rules.id_fields, self.facts
        lifelong_id = ids[0] if len(ids) == 1 and upload.rules.id_period == "always" else None
        continues = [each.earlier.id for each in comparison.related if each.links and each.is_own]
        continues += {each.id for each in comparison.replaces}.difference(continues)
        await transaction.execute(
            SQL["compared"],
            *(acceptance_id, self.taken, self.corrects, lifelong_id, continues, comparison.counts_for),
            *(self.changed_after_sending, facts["changed_rows"]),
        )
        await store.keep(transaction, acceptance_id, upload.basis, self.kept)

    async def _describe(self) -> list[Common]:
        """Notes how the file differs from earlier ones, and returns those that it lacks records of."""
        comparison, lacked = self.comparison, list[Common]()
        pairing, transaction = comparison.pairing, comparison.transaction
        if not comparison.related:
            return []
        changed = map(comparison.has_changed, pairing.rows(TAKEN))
        self.changed_after_sending = await in_thread(transaction, sum, changed)
        self.rows = await differences.sample(comparison)
        if self.corrects:
            lacked = self.stand_ins = await in_thread(transaction, comparison.stand_ins)
        if pairing.count(NEW) and not lacked:
            lacked = await in_thread(transaction, comparison.lacked)
        if lacked:
            doubted = CORRECTION if self.stand_ins else NEW
            missing, self.proposed_match = await differences.beside(comparison, lacked[0], doubted)
            self.rows += missing
        named = [
            c for c in comparison.related if c.taken or c.is_repeated or comparison.is_left_to_its_job(c)
        ]
        self.overlaps = [*map(self._overlap, (named or lacked)[:_SHOWN_ACCEPTANCES])]
        return lacked

    async def _judge(self, lacked: list[Common]) -> None:
        """Chooses the refusal, if there is one."""
        comparison, upload = self.comparison, self.comparison.upload
        spoilt = [] if upload.allows_duplicates else await differences.spoilt_cells(comparison)
        obstacle = self._obstacle_to_the_rest(lacked)
        other_refusal = self._other_jobs_records() or self._not_comparable(comparison.unmatchable, "match")
        if upload.options.skip_sent:
            self.refusal = obstacle
        elif self.taken or any(each.is_repeated for each in comparison.related):
            self.refusal = self._repeated(may_be_changed=bool(lacked))
            if not (obstacle or spoilt or comparison.pairing.has_extra_copies or other_refusal):
                self.refusal.remedies = [self._register_the_rest()]
        elif self.stand_ins or any(each.is_copy(upload.file.summary.records) for each in lacked):
            self.refusal = self._changed_rows(lacked[0])
        self.refusal = self.refusal or other_refusal or self._nameless_export()
        if spoilt and not self.refusal:
            raise upload.file.invalid(spoilt, ProblemCode.SPOILT_BY_SPREADSHEET)

    def _obstacle_to_the_rest(self, lacked: list[Common]) -> Conflict | None:
        """Why `skip_sent` cannot register the rows that are not taken."""
        comparison, upload = self.comparison, self.comparison.upload
        is_resumable = upload.options.strict and not upload.options.allow_duplicate
        if self.taken == upload.file.summary.records or any(
            (is_resumable and each.is_exact_copy) or (each.taken and not each.is_own)
            for each in comparison.related
        ):
            return self._repeated(may_be_changed=False)
        # Each row of an exact copy was registered or left out before, so none can be new.
        copies = [each.earlier for each in comparison.related if each.is_exact_copy and not lacked]
        refusal = self._not_comparable(comparison.incomparable + copies, "skip_sent")
        refusal = refusal or self._not_comparable(comparison.unmatchable, "match")
        return refusal or (self._changed_rows(lacked[0]) if lacked else None)

    def _repeated(self, *, may_be_changed: bool) -> Conflict:
        upload, first = self.comparison.upload, next(iter(self.overlaps), None)
        ids, records = upload.rules.id_fields, upload.file.summary.records
        if first and first.is_exact_copy:
            reason = f"these records are already registered, as {_name(first)}"
        elif apart := next((each for each in self.overlaps if each.apart_from), None):
            reason = f"it is a copy of {_name(apart)}, apart from {' and '.join(apart.apart_from)}"
        else:
            what = f"have the id ({', '.join(ids)}) of one that is" if ids else "are"
            reason = (
                f"{self.taken:,} of its {records:,} records {what} already sent, in doubt, skipped or still "
                f"to be sent (the first is on {upload.file.place(next(self.comparison.pairing.rows(TAKEN)))})"
            )
        lines = [*map(_in_words, self.overlaps)]
        if upload.options.skip_sent and self.taken == records:
            lines.insert(0, "Nothing is left to send from this file, since skip_sent leaves out every row.")
        lines += self._told(RowKind.CHANGED_AFTER_SENDING)
        if may_be_changed:
            lines += self._about_changed_rows()
        elif ids:
            lines.append("A record that is meant to go again needs a new id, or the job an id_period.")
        return self._refusal(ProblemCode.REPEATED_FILE, reason, *lines)

    def _changed_rows(self, lacked: Common) -> Conflict:
        has, doubt = "new rows", "a row that looks new may be a changed one"
        if self.stand_ins:
            has, doubt = "rows that were cancelled", "one of them may have come again there in a changed form"
        reason = f"it both lacks rows of acceptance {lacked.earlier.acceptance_no} and has {has}, so {doubt}"
        lines = *map(_in_words, self.overlaps), *self._about_changed_rows()
        return self._refusal(ProblemCode.CHANGED_ROWS, reason, *lines)

    def _about_changed_rows(self) -> list[str]:
        advice = "Correct failed records in their export, and put new records into a file of their own."
        if self.stand_ins:
            advice = (
                "Put the rows that you know to be unpaid into a file of their own, and add allow_duplicate."
            )
        if proposed := " or ".join(f"match={','.join(fields)}" for fields in self.proposed_match):
            advice = f"Add skip_sent, and name the fields that say which payment a row is: {proposed}."
        return [*self._told(RowKind.MISSING), *self._told(RowKind.NEW), advice]

    def _other_jobs_records(self) -> Conflict | None:
        """Refuses rows that another job can still send, since only that job can supersede their records."""
        if not (common := next(filter(self.comparison.is_left_to_its_job, self.comparison.related), None)):
            return None
        job_id = common.earlier.job_id
        return self._refusal(
            ProblemCode.OTHER_JOBS_RECORDS,
            f"job {job_id} can still send {common.unsent:,} of its records, so they could be paid twice",
            f"Register it with job {job_id}, where each row takes the place of its record.",
            "If that job will never send them, put them into a file of their own, and add allow_duplicate.",
        )

    def _not_comparable(self, unread: list[Earlier], option: str) -> Conflict | None:
        """A row that looks new may be a record of an acceptance into which that option cannot look."""
        if not (unread and self.comparison.pairing.count(NEW)):
            return None
        number, loss = unread[0].acceptance_no, unread[0].loss
        reason = f"match cannot compare it with acceptance {number}, which {loss}"
        if option == "skip_sent":
            why = " and ".join(filter(None, [loss, "had other columns or another id"]))
            reason = f"it cannot be compared with acceptance {number}, which {why}"
        return self._refusal(
            ProblemCode.NOT_COMPARABLE,
            reason,
            "So it is not known which of its rows were sent. Put those that were not into a file of "
            f"their own, and register that without {option}.",
        )

    def _nameless_export(self) -> Conflict | None:
        """Its changed rows would supersede nothing, and their originals could be sent as well."""
        comparison, upload = self.comparison, self.comparison.upload
        is_vouched_for = upload.rules.id_fields or upload.match or upload.options.allow_duplicate
        is_nameless = upload.file.summary.origins.keys() == {""} and comparison.pairing.count(NEW)
        if is_vouched_for or not (is_nameless and comparison.recent):
            return None
        return self._refusal(
            ProblemCode.UNNAMED_CORRECTIONS,
            f"it is an export in which no {ORIGIN_COLUMN} says what a row corrects",
            "Export the records again, and correct that file. If it corrects nothing, remove the centercut_ "
            "columns.",
        )

    def _refusal(self, code: ProblemCode, reason: str, *lines: str) -> Conflict:
        errors = [
            {"field": "body", "message": _in_words(e), **e.model_dump(mode="json")} for e in self.overlaps
        ]
        refusal = Conflict(
            code, "\n".join([f"This file was not registered, because {reason}.", *lines]), errors
        )
        rows = [row.model_dump(mode="json") for row in self.rows]
        refusal.extensions = {"rows": rows, "proposed_match": self.proposed_match}
        return refusal

    def _told(self, kind: RowKind) -> list[str]:
        return [row.in_words() for row in self.rows if row.kind == kind][:_TOLD_ROWS]

    def _register_the_rest(self) -> Remedy:
        upload = self.comparison.upload
        changes = {"skip_sent": True, "allow_duplicate": False, "dry_run": False}
        options = upload.options.model_copy(update=changes | {"file_name": None}).model_dump(
            mode="json", exclude_defaults=True
        )
        query = {name: "true" if value is True else value for name, value in options.items()}
        rest = upload.file.summary.records - self.taken
        records = "1 record that was" if rest == 1 else f"{rest:,} records that were"
        return Remedy(
            action=Action.REGISTER,
            text=f"Register only the {records} not sent",
            method="POST",
            path=f"/jobs/{upload.job_id}/acceptances?{urlencode(query)}",
            needs=[Need.FILE],
            job_id=upload.job_id,
        )

    def _overlap(self, common: Common) -> Overlap:
        earlier, records = common.earlier, self.comparison.upload.file.summary.records
        equal = min(records, common.taken + common.unsent)
        may_have_changed = common.is_copy(records) and not common.is_identified
        changed = max(0, min(records, earlier.records) - equal) if may_have_changed else 0
        return Overlap(
            other_job_id=None if common.is_own else earlier.job_id,
            acceptance_no=earlier.acceptance_no,
            processing_date=earlier.processing_date,
            execution_id=earlier.execution_id,
            is_exact_copy=common.is_exact_copy,
            apart_from=common.apart_from,
            shared=min(equal, common.taken),
            unsent=max(0, equal - common.taken),
            changed=changed,
            new=records - equal - changed,
        )


def _name(overlap: Overlap) -> str:
    job = f" of job {overlap.other_job_id}," if overlap.other_job_id else ""
    return f"acceptance {overlap.acceptance_no}{job} of {overlap.processing_date}"


def _in_words(overlap: Overlap) -> str:
    unsent = f", {overlap.unsent:,} failed or given up there" if overlap.unsent else ""
    counts = f"{overlap.shared:,} shared{unsent}, {overlap.changed:,} changed, {overlap.new:,} new"
    return f"Beside {_name(overlap)}: {counts}."
