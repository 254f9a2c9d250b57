"""Compares a file with the job's earlier acceptances: by exported rows' origins, then by id or content."""

from array import array
from collections import defaultdict
from collections.abc import AsyncIterator
from itertools import islice

from centercut_job_mgmt.repeats import store
from centercut_job_mgmt.repeats.basis import Basis
from centercut_job_mgmt.repeats.converted import Converted
from centercut_job_mgmt.repeats.history import Earlier, History
from centercut_job_mgmt.repeats.matching import Among, Equals, matches
from centercut_job_mgmt.repeats.pairing import NEW, TAKEN, Common, Pairing
from centercut_job_mgmt.repeats.printing import keeping_alive
from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN
from centercut_shared.platform.database import Connection

_ROWS_AT_ONCE = 10_000


class Comparison:
    """Only reads. `any_shared` takes one equal record as a repeat, where the rule would ask for half."""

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
