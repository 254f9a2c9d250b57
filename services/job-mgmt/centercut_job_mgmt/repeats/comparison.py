"""Compares a file with the job's earlier acceptances: by exported rows' origins, then by id or content."""

from array import array
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from itertools import islice, repeat

from centercut_job_mgmt.repeats import store
from centercut_job_mgmt.repeats.converted import Converted
from centercut_job_mgmt.repeats.hashing import Basis
from centercut_job_mgmt.repeats.history import Earlier, History
from centercut_job_mgmt.repeats.matching import Among, Equals, matches
from centercut_job_mgmt.repeats.store import keeping_alive
from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN
from centercut_shared.platform.database import Connection

# What a record of the file is.
NEW, TAKEN, CORRECTION = range(3)


@dataclass
class Common:
    """How many records of the file one acceptance has."""

    earlier: Earlier
    taken: int = 0
    unsent: int = 0

    def is_copy(self, records: int) -> bool:
        return 2 * (self.taken + self.unsent) > min(records, self.earlier.records)


class _OwnSeqs:
    """A seq of the file, or zero, for each record of each acceptance. A dict would take 25 times the room."""

    def __init__(self) -> None:
        self._by_number: dict[int, array[int]] = {}

    def get(self, number: int, seq: int) -> int:
        seqs = self._by_number.get(number, ())
        return seqs[seq] if seq < len(seqs) else 0

    def set(self, number: int, seq: int, own_seq: int) -> None:
        seqs = self._by_number.setdefault(number, array("i"))
        seqs.extend(repeat(0, seq + 1 - len(seqs)))
        seqs[seq] = own_seq


class Pairing:
    """Pairs a file's records with earlier ones, one by one: which are taken, and which correct a failure."""

    def __init__(self, history: History, records: int) -> None:
        self._history = history
        # By seq.
        self.kinds = bytearray(records + 1)
        # By acceptance number: its records that are superseded, and the file's that do so.
        self.superseded: dict[int, tuple[array[int], array[int]]] = defaultdict(
            lambda: (array("i"), array("i"))
        )
        self.common: dict[int, Common] = {}
        self._counted_for, self.corrected_by = _OwnSeqs(), _OwnSeqs()

    def count(self, earlier: Earlier, own: list[int], theirs: Iterable[int]) -> None:
        """Of equal records, those that are taken are paired first. That errs towards sending less."""
        number, kinds = earlier.acceptance_no, self.kinds
        common = self.common.get(number) or self.common.setdefault(number, Common(earlier))
        free, taken, unsent = (seq for seq in own if kinds[seq] != TAKEN), 0, 0
        for seq in theirs:
            last_number, last_seq, is_taken = self._history.follow(number, seq)
            if not is_taken:
                unsent += 1
                continue
            taken += 1
            # A record and its correction are one, so together they stand for one of these equal rows.
            is_counted = self._counted_for.get(last_number, last_seq) == own[0]
            if last_number != number:
                self._counted_for.set(last_number, last_seq, own[0])
            if not is_counted and (own_seq := next(free, None)):
                kinds[own_seq] = TAKEN
        common.taken += min(taken, len(own))
        common.unsent += min(unsent, max(0, len(own) - taken))

    def correct(self, earlier: Earlier, seq: int, own_seq: int) -> bool:
        """False if that record is taken, or another of the file corrects it."""
        number, seq, is_taken = self._history.follow(earlier.acceptance_no, seq)
        if is_taken or self.corrected_by.get(number, seq):
            return False
        self.corrected_by.set(number, seq, own_seq)
        self.kinds[own_seq] = CORRECTION
        self.superseded[number][0].append(seq)
        self.superseded[number][1].append(own_seq)
        return True

    def correct_one_by_one(self, earlier: Earlier, own: list[int], theirs: list[int]) -> None:
        left = iter(theirs)
        for own_seq in own:
            if self.kinds[own_seq] == NEW and not any(self.correct(earlier, seq, own_seq) for seq in left):
                return


_ROWS_AT_ONCE = 10_000


class Comparison:
    """One comparison, which only reads. With `any_shared`, one equal record is a repeat, and not half."""

    def __init__(
        self, transaction: Connection, job_id: str, id_field: str | None, file: Converted, *, any_shared: bool
    ) -> None:
        self._transaction, self._job_id, self._id_field = transaction, job_id, id_field
        self._file, self._summary = file, file.summary
        self._any_shared = any_shared or id_field is not None or bool(self._summary.origins)
        # By seq: the number of the acceptance that an export's row is from.
        self._exported_from = array("i", [0]) * (self._summary.records + 1 if self._summary.origins else 0)
        self.history = History(transaction, job_id)
        self.pairing = Pairing(self.history, self._summary.records)
        # Whether a row is taken for a correction only because of where it stands.
        self.corrects_by_place = False

    async def run(self, candidates: list[Earlier], *, minds_taken_originals: bool) -> None:
        """With an `id_field`, every acceptance is a candidate."""
        async for earlier, own_seq, seq in self._exported_rows():
            self._exported_from[own_seq] = earlier.acceptance_no
            if minds_taken_originals:
                self.pairing.count(earlier, [own_seq], [seq])
        async for earlier, (own, theirs) in self._equals(None if self._id_field else candidates):
            self.pairing.count(earlier, own, theirs)
        await self._correct_originals()
        with_unsent = [common.earlier for common in self.repeated() if common.unsent]
        async for earlier, (own, theirs) in self._equals(with_unsent, newest_first=True):
            self.pairing.correct_one_by_one(earlier, own, theirs)
        self._correct_changed_in_place()

    def repeated(self) -> list[Common]:
        """Once the file is a copy of one acceptance, all that it shares counts. The most taken come first."""
        found = self.pairing.common.values()
        if not (self._any_shared or any(each.is_copy(self._summary.records) for each in found)):
            return []
        return sorted(found, key=lambda each: (-each.taken, -each.earlier.acceptance_no))

    async def _exported_rows(self) -> AsyncIterator[tuple[Earlier, int, int]]:
        for source, packed in self._summary.origins.items():
            if earlier := await self.history.load_source(source):
                numbers = iter(memoryview(packed).cast("I"))
                while pairs := list(islice(zip(numbers, numbers, strict=True), _ROWS_AT_ONCE)):
                    for own_seq, seq in pairs:
                        yield earlier, own_seq, seq
                    await self._transaction.execute("SELECT")  # Keeps it alive, and lets other calls in.

    async def _correct_originals(self) -> None:
        async for earlier, own_seq, seq in self._exported_rows():
            if self.pairing.kinds[own_seq] != TAKEN and not self.pairing.correct(earlier, seq, own_seq):
                number, seq, _ = self.history.follow(earlier.acceptance_no, seq)
                if other := self.pairing.corrected_by.get(number, seq):
                    advice = "keep one of the two, or empty this cell if the row is a record of its own"
                    message = f"is the same record as {self._file.place(other)}; {advice}"
                    raise self._file.invalid(ORIGIN_COLUMN, {own_seq: message})

    async def _equals(
        self, among: list[Earlier] | None, *, newest_first: bool = False
    ) -> AsyncIterator[tuple[Earlier, Equals]]:
        bases, least = self._bases(among), 1
        if among and len(bases) == 1 and not (self._any_shared or self.pairing.common):
            least = min(self._summary.records, *(each.records for each in among)) // 2 + 1
        for (own, stored), ids in bases.items():
            prints = await keeping_alive(self._transaction, self._file.prints(own))
            first = (
                ids[0] if ids else await store.first_alike(self._transaction, self._job_id, stored, prints)
            )
            if first is None:
                continue
            wanted = stored, Among(first, ids)
            search = matches(self._transaction, prints, *wanted, least=least, newest_first=newest_first)
            async for found, groups in search:
                earlier = await self.history.load(found)
                for seqs, theirs in groups:
                    if later_seqs := self._not_settled_by_origin(seqs, earlier):
                        yield earlier, (later_seqs, theirs)

    def _bases(self, among: list[Earlier] | None) -> dict[tuple[Basis, int], list[int] | None]:
        """The file's basis and the stored one, with the acceptances that are compared on them."""
        job, columns = (self._job_id, self._id_field), self._summary.columns
        if among is None:
            return {(basis := Basis.of(*job, columns), basis.key): None}
        ids = defaultdict[tuple[Basis, int], list[int]](list)
        for each in sorted(among, key=lambda each: each.id):
            pair = Basis.of(*job, columns, each.columns), Basis.of(*job, each.columns, columns).key
            ids[pair].append(each.id)
        return dict(ids)

    def _not_settled_by_origin(self, seqs: list[int], earlier: Earlier) -> list[int]:
        """The row of February's failure is no repeat of January's equal record."""
        if not self._exported_from:
            return seqs
        number, origins = earlier.acceptance_no, self._exported_from
        if self._id_field:
            return [seq for seq in seqs if origins[seq] != number or self.pairing.kinds[seq] != TAKEN]
        return [seq for seq in seqs if origins[seq] < number]

    def _correct_changed_in_place(self) -> None:
        """In a copy, a new record in the very place of a failed one that is gone is its correction."""
        kinds = self.pairing.kinds
        for common in [] if self._id_field or self._summary.origins else self.repeated():
            if common.is_copy(self._summary.records):
                for seq in self.history.unsent(common.earlier.acceptance_no):
                    if seq < len(kinds) and kinds[seq] == NEW:
                        self.corrects_by_place |= self.pairing.correct(common.earlier, seq, seq)
