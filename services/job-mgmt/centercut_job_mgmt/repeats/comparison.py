"""Finds the earlier acceptances that a file has to do with, and the records that its rows stand for.

A row is a record by its `centercut_origin`, by its id, by `match`, or by being equal to it in a copy.
Its place in the file says nothing. Whatever else looks alike is only ever a reason to ask.
"""

from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain

from centercut_job_mgmt.parsing.messages import Rules
from centercut_job_mgmt.repeats import bases, lookalikes, store
from centercut_job_mgmt.repeats.bases import Basis
from centercut_job_mgmt.repeats.hashing import Outline, Prints
from centercut_job_mgmt.repeats.history import Earlier, History
from centercut_job_mgmt.repeats.pairing import BY_ORIGIN, NEW, TAKEN, BySeq, Common, Links, Pairing
from centercut_job_mgmt.repeats.rows import UploadedRows
from centercut_job_mgmt.repeats.store import Equals, in_thread, keeping_alive
from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.ledger.lookup import require_column
from centercut_shared.platform.database import Connection

# So many files are compared in any layout, and so many where their stored fingerprints fit the file.
RECENT_FILES, OLDER_FILES = 10, 1000
# An acceptance is read through only if it has a sixteenth of this many rows, drawn by their hashes.
# A copy shares half of the smaller file, so that finds each acceptance that is not four times smaller.
_PROBED_ROWS, _LEAST_SHARE, _SMALLER = 1024, 16, 4
_LOOKALIKE_FILES = 100

# An acceptance, and what it is to be compared on.
Plan = list[tuple[Earlier, Basis]]


@dataclass(frozen=True)
class Upload:
    job_id: str
    rules: Rules
    options: UploadOptions
    processing_date: date
    file: UploadedRows

    @property
    def basis(self) -> Basis:
        """That of the fingerprints which are stored with its records."""
        if self.rules.id_fields:
            return bases.of_ids(self.job_id, self.rules.id_fields)
        return bases.of_content(self.job_id, self.file.summary.columns)

    @property
    def match(self) -> list[str]:
        return [
            require_column("match", name, self.file.summary.columns) for name in self.options.match_fields
        ]

    @property
    def allows_duplicates(self) -> bool:
        return self.options.allow_duplicate and not self.options.skip_sent

    def owns(self, earlier: Earlier) -> bool:
        return earlier.job_id == self.job_id

    def period_of(self, day: date) -> tuple[date, date] | tuple[None, None]:
        """The first and the last day on which a payment of this day must not come again."""
        if self.rules.id_period == "month":
            return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])
        return (day, day) if self.rules.id_period == "day" else (None, None)


class Comparison:
    """One comparison. It changes no record."""

    def __init__(self, transaction: Connection, upload: Upload) -> None:
        self.transaction, self.upload, self._summary = transaction, upload, upload.file.summary
        self.history, self.pairing = History(transaction), Pairing(self._summary.records)
        # The date that gives the file's period.
        self.counts_for = upload.processing_date
        # Those whose records count for the file: exact copies first, and then the most taken.
        self.related: list[Common] = []
        # The recent acceptances, and those of them and of the exact copies that cannot be compared.
        self.recent: list[Earlier] = []
        self.incomparable: list[Earlier] = []
        # Those that `match` should have looked into, but whose values are purged or erased.
        self.unmatchable: list[Earlier] = []
        # Those that were given up, and that the file looks like.
        self.replaces: list[Earlier] = []
        self._commons: dict[int, Common] = {}
        # Those that the file continues, with all that have continued them.
        self._family: list[Common] = []
        self._compared: set[tuple[Earlier, Basis]] = set()
        # By the seq of a row: the acceptance that it was exported from, and whether it equals some record.
        self._exported_from, self._is_equal = BySeq(), BySeq()
        self._read_whole: set[int] = set()

    async def lacking_fingerprints(self) -> Plan:
        """Those that most uploads of this job will need, and that are yet to be made."""
        plan = self._plan(await self._candidates(Outline()))
        return [(each, basis) for each, basis in plan if not each.has(basis.key)]

    async def run(self) -> None:
        await self._follow_origins()
        outline = (await self._prints(self.upload.basis)).report.outline
        candidates, options = await self._candidates(outline or Outline()), self.upload.options
        exact_copies = await self._find_exact_copies(candidates)
        plan = self._plan(candidates)
        planned = {each for each, basis in plan if each.knows_all_by(basis.key)}
        self.incomparable = [each for each in self.recent + exact_copies if each not in planned]
        is_thorough = options.skip_sent or options.strict or bool(self._summary.origins)
        await self._meet(await self._worth_reading(plan, is_thorough=is_thorough))
        await self._find_lookalikes(candidates)
        # Once the file is a copy of one acceptance, all that it shares with a recent one counts.
        if is_thorough := is_thorough or bool(self._copied()):
            await self._meet((each, basis) for each, basis in plan if each in self.recent)
        await self._relate(is_thorough=is_thorough)
        await self._match()
        await in_thread(self.transaction, self.pairing.pair, self.related)
        await self._find_unchanged()
        self.related.sort(
            key=lambda c: (c.is_exact_copy, c.is_exact_copy or c.taken, c.earlier.id), reverse=True
        )

    def has_changed(self, row: int) -> bool:
        """Whether a row that stands for a record is known to differ from it."""
        return not self._is_equal[row] and self.pairing.record_of(row).acceptance_id in self._read_whole

    def is_left_to_its_job(self, common: Common) -> bool:
        """Whether rows stand for records that another job can still send."""
        if common.is_own or not common.unsent or self.upload.allows_duplicates:
            return False
        return BY_ORIGIN in common.links or not self.history.is_given_up(common.earlier)

    def lacked(self) -> list[Common]:
        """The acceptances with a record that the file lacks, or has in a form that nothing identifies."""
        return [*filter(self._lacks_records_of, self._family)]

    def stand_ins(self) -> list[Common]:
        """The acceptances that may have, in a changed form, a cancelled record that the file would send.

        A cancelled record may come again changed, unasked, and nothing then links its two forms. So each
        later record of the family may be that form, unless it is known to be another payment.
        """
        history, found = self.history, dict[int, Common]()
        for source, paired in list(self.pairing.row_of.items()):
            standing = history.standings[source]
            if self.upload.allows_duplicates or not any(paired[seq] for seq in standing.cancelled):
                continue
            later = {each.earlier.id: each for each in self.lacked() if each.earlier.id > source}
            known = {each: self.accounted_for(common) for each, common in later.items()}
            for (acceptance_id, seq), _ in (history.follow(source, each) for each in standing.corrected):
                if acceptance_id in known:
                    known[acceptance_id][seq] = 1
            found |= {each: later[each] for each in later if len(known[each]) < later[each].earlier.records}
        return [*found.values()]

    def accounted_for(self, common: Common) -> BySeq:
        """Its records that a row stands for, that were given up, or that a correction has taken over."""
        standing, found = self.history.standings[common.earlier.id], BySeq()
        paired = self.pairing.row_of[common.earlier.id]
        for seq in chain(common.met, paired, standing.cancelled, standing.corrected):
            found[seq] = 1
        return found

    def _lacks_records_of(self, common: Common) -> bool:
        is_open = common.is_own and not common.is_identified
        return is_open and len(self.accounted_for(common)) < common.earlier.records

    def _copied(self) -> set[Earlier]:
        return {each.earlier for each in self._commons.values() if each.is_copy(self._summary.records)}

    async def _common(self, earlier: Earlier) -> Common:
        if earlier.id not in self._commons:
            await self.history.read_states(earlier)
            self._commons[earlier.id] = Common(earlier, self.upload.owns(earlier))
        return self._commons[earlier.id]

    async def _follow_origins(self) -> None:
        """Links each row of an export to its record, unless that is of a job that does something else."""
        upload, days = self.upload, list[date | None]()
        for source, packed in self._summary.origins.items():
            earlier = await self.history.exported_as(source) if source else None
            is_own = earlier is not None and upload.owns(earlier)
            days.append(earlier.counts_for if earlier and is_own else None)
            if earlier and (
                earlier.job_id in (upload.job_id, *upload.options.other_jobs)
                or await self.history.call_one_service(upload.job_id, earlier.job_id)
            ):
                await in_thread(self.transaction, self._link_exported, await self._common(earlier), packed)
        if days and all(days) and len({upload.period_of(day) for day in days if day}) == 1:
            self.counts_for = days[0] or self.counts_for  # February's failure is not March's payment.

    def _link_exported(self, common: Common, packed: bytes) -> None:
        minds_taken = not self.upload.allows_duplicates or (common.is_own and self.upload.rules.id_fields)
        common.links[BY_ORIGIN], numbers = Links(), iter(memoryview(packed).cast("I"))
        for row, seq in zip(numbers, numbers, strict=True):
            self._exported_from[row] = common.earlier.id if common.is_own else 0
            if minds_taken or not self.history.follow(common.earlier.id, seq)[1]:
                common.link(self.history, BY_ORIGIN, [row], [seq])

    async def _candidates(self, outline: Outline) -> list[Earlier]:
        """The job's acceptances of the file's period, the newest first, and those of `compare_with`."""
        upload, basis, find = self.upload, self.upload.basis, self.history.found_by
        ids = basis.key if basis.of_ids else None, outline.stems, outline.endings
        period, digest = upload.period_of(self.counts_for), self._summary.digest
        found = await find("candidates", upload.job_id, *period, OLDER_FILES, digest, *ids)
        self.recent = found[:RECENT_FILES]
        for job_id in set(upload.options.other_jobs) - {upload.job_id}:
            others = await find("candidates", job_id, *period, RECENT_FILES, digest, None, None, None)
            self.recent, found = self.recent + others, found + others
        return found

    async def _find_exact_copies(self, candidates: Sequence[Earlier]) -> list[Earlier]:
        """A file that was given up before any of it was sent is none: it may come again."""
        for earlier in () if self.upload.allows_duplicates else candidates:
            if earlier.digest == self._summary.digest and self.upload.owns(earlier):
                common = await self._common(earlier)
                common.is_exact_copy = len(self.history.standings[earlier.id].cancelled) < earlier.records
        return [each.earlier for each in self._commons.values() if each.is_exact_copy]

    def _plan(self, among: Iterable[Earlier], *, may_hash: bool = False) -> Plan:
        """Ids where they say all. Otherwise content, and the ids that the acceptance was once known by."""
        upload, columns, plan = self.upload, self._summary.columns, Plan()
        for earlier in among:
            if upload.owns(earlier):
                found = [*bases.for_ids(earlier, upload.rules.id_fields, columns)]
            else:
                found = [*bases.for_shared_ids(earlier, upload.rules.id_fields)]
            if not any(basis.identifies for basis in found):
                is_near = may_hash or earlier in self.recent or earlier.digest == self._summary.digest
                found += bases.for_content(earlier, columns, may_hash=is_near)
            plan += [(earlier, basis) for basis in found if basis.identifies or not upload.allows_duplicates]
        return plan

    async def _worth_reading(self, plan: Plan, *, is_thorough: bool) -> Plan:
        """Leaves out the acceptances that a look at some of the file's rows shows it to be no copy of."""

        def is_certain(earlier: Earlier, basis: Basis) -> bool:
            is_small = _SMALLER * earlier.records < self._summary.records
            is_twin = earlier.digest == self._summary.digest
            return basis.identifies or is_twin or (earlier in self.recent and (is_thorough or is_small))

        doubtful, shared = [each for each in plan if not is_certain(*each)], Counter[tuple[Earlier, Basis]]()
        async for earlier, basis, groups in self._search(doubtful, is_probe=True):
            shared[earlier, basis] += sum(len(rows) for rows, _ in groups)
        return [(each, basis) for each, basis in plan if is_certain(each, basis)] + [
            (each, basis)
            for each, basis in doubtful
            if _LEAST_SHARE * shared[each, basis] >= min(_PROBED_ROWS, (await self._prints(basis)).count)
        ]

    async def _meet(
        self, plan: Iterable[tuple[Earlier, Basis]], *, is_wanted: Callable[[int], bool] | None = bool
    ) -> None:
        """Links the wanted rows to the records that they equal. With None it only notes that rows do."""
        new = [each for each in plan if each not in self._compared]
        self._compared.update(new)
        self._read_whole |= {each.id for each, basis in new if basis.own.labels}
        async for earlier, basis, groups in self._search(new):
            common = await self._common(earlier)
            for rows, seqs in groups:
                for row in rows if basis.own.labels else ():
                    self._is_equal[row] = 1
                wanted = [*filter(is_wanted, rows)] if is_wanted else []
                if self._summary.origins and not basis.identifies:
                    # The row of a failure is no repeat of an equal record from before that failure.
                    wanted = [row for row in wanted if self._exported_from[row] < earlier.id]
                if wanted:
                    common.link(self.history, basis, wanted, seqs)

    async def _find_lookalikes(self, candidates: Sequence[Earlier]) -> None:
        """Among the files of its date, each with the rows that `skip_sent` left out of it."""
        upload, amount = self.upload, self.upload.rules.amount_field
        if upload.allows_duplicates or upload.rules.id_fields or not amount or self._summary.origins:
            return
        of_date = [e for e in candidates if upload.owns(e) and e.processing_date == upload.processing_date]
        parts = {part for each in of_date[:_LOOKALIKE_FILES] for part in (each.id, *each.rest_of)}
        parts -= {each.id for each in self._copied()}
        among = [each for each in candidates if each.id in parts]
        own = (await self._prints(upload.basis)).report.sample
        for acceptance_id, theirs in (await store.samples(self.transaction, among)).items():
            earlier = self.history.by_id[acceptance_id]
            columns = bases.counterparts(earlier.columns, self._summary.columns)
            apart_from = await in_thread(self.transaction, lookalikes.find, own, theirs, columns, amount)
            if apart_from is None:
                continue
            common = await self._common(earlier)
            if await in_thread(self.transaction, self.history.is_given_up, earlier):
                self.replaces.append(earlier)
            else:
                common.apart_from = apart_from or [*{*earlier.columns} ^ {*self._summary.columns}]

    async def _relate(self, *, is_thorough: bool) -> None:
        """Chooses the acceptances that count, and adds those that continue them, of any age or date."""
        self.related = [
            each
            for each in self._commons.values()
            if each.is_named
            or each.is_copy(self._summary.records)
            or (is_thorough and each.has_equals and each.earlier in self.recent)
        ]
        self.related.sort(key=lambda each: -each.taken - each.unsent)
        # An export does not continue its acceptance, unless it has cancelled records: see `stand_ins`.
        copied = [c.earlier.id for c in self.related if c.is_repeated or c.links.keys() - {BY_ORIGIN}]
        copied += {source for each in self.related if each.is_own for source in each.cancelled_in}
        family = [each.id for each in await self.history.found_by("linked", copied)] if copied else []
        family = [*dict.fromkeys([*copied, *family])]
        for earlier in await self.history.get(family):
            await self.history.read_states(earlier)
        for acceptance_id in family:  # It grows meanwhile.
            family += {*self.history.successors[acceptance_id].values()}.difference(family)
        members = await self.history.get(family)
        await self._meet(self._plan(members, may_hash=True))
        self._family = [await self._common(each) for each in members]
        self.related += [each for each in self._family if each not in self.related]
        for earlier, basis in self._plan(each.earlier for each in self.related):
            self._commons[earlier.id].is_identified |= basis.identifies

    async def _match(self) -> None:
        """Applies `match` to the acceptances that the file continues, or else to the recent ones."""
        if not self.upload.match or self.upload.allows_duplicates:
            return
        continued = [each.earlier for each in self.related]
        await self._identify(continued or self.recent)
        wanted = self.recent
        if continued:
            lacked = await store.listed(self.transaction, filter(self._lacks_records_of, self.related))
            wanted = [each.earlier for each in lacked]
            wanted += await self._match_the_rest([each for each in self.recent if each not in continued])
        self.unmatchable = [each for each, basis in self._bases_of_match(wanted) if not basis]

    async def _match_the_rest(self, others: list[Earlier]) -> list[Earlier]:
        """Matches the rows that still look new, if by `match` they are a copy of another recent file.

        The other rows are known. They may share their `match`, such as an account, with an older payment.
        Returns the acceptances that so many rows could be a copy of.
        """
        if not others:
            return []
        records, shared = self._summary.records, Counter[Earlier]()
        so_far = Pairing(records)
        await in_thread(self.transaction, so_far.pair, self.related)

        def is_new(row: int) -> bool:
            return so_far.kinds[row] == NEW

        possible = [each for each in others if each.is_mostly(so_far.count(NEW), records)]
        plan = [(each, basis) for each, basis in self._bases_of_match(possible) if basis]
        async for earlier, _, groups in self._search(plan):
            shared[earlier] += sum(is_new(row) for rows, _ in groups for row in rows)
        if any(each.is_mostly(shared[each], records) for each in possible):
            await self._identify(others, is_new)
        return possible

    def _bases_of_match(self, among: Iterable[Earlier]) -> Iterator[tuple[Earlier, Basis | None]]:
        """Of the job's acceptances that have had the fields of `match`."""
        fields, columns = self.upload.match, self._summary.columns
        for each in filter(self.upload.owns, among):
            if bases.their_names(each, columns).keys() >= set(fields):
                yield each, bases.of_match(each, fields, columns)

    async def _identify(self, among: list[Earlier], is_wanted: Callable[[int], bool] = bool) -> None:
        """Links the wanted rows to the records that have their `match`."""
        plan = {each: basis for each, basis in self._bases_of_match(among) if basis}
        await self._meet(plan.items(), is_wanted=is_wanted)
        self.related += [c for c in self._commons.values() if c.is_named and c not in self.related]
        for common in self.related:
            common.is_identified |= common.earlier in plan

    async def _find_unchanged(self) -> None:
        """Compares the content of the rows that an id or an origin has shown to be taken.

        Not with another job's: that may be another department's, whose values could then be guessed.
        """
        if self.pairing.count(TAKEN):
            among = await self.history.get([*{*self.pairing.row_of, *(c.earlier.id for c in self.related)}])
            own, columns = filter(self.upload.owns, among), self._summary.columns
            plan = [(e, basis) for e in own for basis in bases.for_content(e, columns, may_hash=True)]
            await self._meet(plan, is_wanted=None)

    async def _search(
        self, plan: Plan, *, is_probe: bool = False
    ) -> AsyncIterator[tuple[Earlier, Basis, Iterator[Equals]]]:
        """Yields the groups of equal rows and records. A probe looks only at some of the file's rows."""
        by_basis = defaultdict[Basis, list[Earlier]](list)
        for earlier, basis in plan:
            await store.make(self.transaction, earlier, basis)
            by_basis[basis].append(earlier)
        for basis, among in by_basis.items():
            prints = await self._prints(basis)
            probed = 1 + len(prints.buckets) * _PROBED_ROWS // max(1, prints.count)
            buckets = prints.buckets[:probed] if is_probe else prints.buckets
            async for found, groups in store.equals(self.transaction, basis.key, prints, buckets, among):
                yield self.history.by_id[found], basis, groups

    async def _prints(self, basis: Basis) -> Prints:
        return await keeping_alive(self.transaction, self.upload.file.prints(basis.own))
