"""Finds the earlier acceptances that a file has to do with, and the records that its rows stand for.

A row is a record by its `centercut_origin`, by its id, by `match`, or by being equal to it in a copy.
Its place in the file says nothing. Whatever else looks alike is only ever a reason to ask.
"""

import asyncio
from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain

from centercut_job_mgmt.parsing.messages import Rules
from centercut_job_mgmt.repeats import bases, lookalikes, store
from centercut_job_mgmt.repeats.bases import Basis
from centercut_job_mgmt.repeats.hashing import Outline, Prints
from centercut_job_mgmt.repeats.history import Earlier, History
from centercut_job_mgmt.repeats.pairing import NEW, TAKEN, BySeq, Common, Links, Pairing
from centercut_job_mgmt.repeats.rows import UploadedRows
from centercut_job_mgmt.repeats.store import keeping_alive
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
        # Those whose records count for the file, the most taken first.
        self.related: list[Common] = []
        # The recent acceptances, and those of them and of the exact copies that cannot be compared.
        self.recent: list[Earlier] = []
        self.incomparable: list[Earlier] = []
        # The recent ones that `match` should have looked into, but whose values are purged or erased.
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
        if not self.upload.allows_duplicates:
            await self._find_exact_copies(candidates)
        plan = self._plan(candidates)
        planned = {each.id for each, basis in plan if each.knows_all_by(basis.key)}
        certain = [*self.recent, *(each.earlier for each in self._commons.values() if each.is_exact_copy)]
        self.incomparable = [each for each in certain if each.id not in planned]
        is_thorough = options.skip_sent or options.strict or bool(self._summary.origins)
        await self._meet(await self._worth_reading(plan, is_thorough=is_thorough))
        if not self.upload.allows_duplicates:
            await self._find_lookalikes(candidates)
        if is_thorough or any(each.is_copy(self._summary.records) for each in self._commons.values()):
            await self._meet((each, basis) for each, basis in plan if each in self.recent)
            is_thorough = True
        await self._relate(is_thorough=is_thorough)
        await self._match()
        await self._pair(self.pairing)
        await self._find_unchanged()
        self.related.sort(
            key=lambda each: (
                not each.is_exact_copy,
                -each.taken * (not each.is_exact_copy),
                -each.earlier.id,
            )
        )

    def has_changed(self, row: int) -> bool:
        """Whether a row that stands for a record is known to differ from it."""
        return not self._is_equal[row] and self.pairing.record_of(row).acceptance_id in self._read_whole

    def lacked(self) -> list[Common]:
        """The acceptances with a record that the file lacks, or has in a form that nothing identifies."""
        own = [each for each in self._family if each.earlier.job_id == self.upload.job_id]
        return [each for each in own if self._lacks_records_of(each)]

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

    async def _common(self, earlier: Earlier) -> Common:
        await self.history.read_states(earlier)
        return self._commons.get(earlier.id) or self._commons.setdefault(earlier.id, Common(earlier))

    async def _follow_origins(self) -> None:
        """Links each row of an export to its record, if that is of this job or went to the same service."""
        upload, days = self.upload, list[date | None]()
        for source, packed in self._summary.origins.items():
            earlier = await self.history.exported_as(source) if source else None
            is_own = earlier is not None and earlier.job_id == upload.job_id
            days.append(earlier.counts_for if earlier and is_own else None)
            if earlier and (is_own or await self.history.call_one_service(upload.job_id, earlier.job_id)):
                common = await self._common(earlier)
                await keeping_alive(self.transaction, asyncio.to_thread(self._link_exported, common, packed))
        if days and all(days) and len({upload.period_of(day) for day in days if day}) == 1:
            self.counts_for = days[0] or self.counts_for  # February's failure is not March's payment.

    def _link_exported(self, common: Common, packed: bytes) -> None:
        upload, earlier, links = self.upload, common.earlier, Links(is_by_origin=True)
        is_own = earlier.job_id == upload.job_id
        minds_taken = not upload.allows_duplicates or (is_own and bool(upload.rules.id_fields))
        numbers = iter(memoryview(packed).cast("I"))
        for row, seq in zip(numbers, numbers, strict=True):
            self._exported_from[row] = earlier.id if is_own else 0
            if minds_taken or not self.history.follow(earlier.id, seq)[1]:
                common.link(self.history, links, [row], [seq])
        common.links.append(links)
        common.is_named = True

    async def _candidates(self, outline: Outline) -> list[Earlier]:
        """The job's acceptances of the file's period, the newest first, and those of `compare_with`."""
        upload, basis = self.upload, self.upload.basis
        ids = basis.key if basis.of_ids else None, outline.stems, outline.endings
        period, digest = upload.period_of(self.counts_for), self._summary.digest
        found = await self.history.found_by("candidates", upload.job_id, *period, OLDER_FILES, digest, *ids)
        self.recent = found[:RECENT_FILES]
        for job_id in set(upload.options.other_jobs) - {upload.job_id}:
            others = await self.history.found_by(
                "candidates", job_id, *period, RECENT_FILES, digest, *[None] * 3
            )
            self.recent, found = self.recent + others, found + others
        return found

    async def _find_exact_copies(self, candidates: Sequence[Earlier]) -> None:
        """A file that was given up before any of it was sent may come again."""
        for earlier in candidates:
            if earlier.digest == self._summary.digest and earlier.job_id == self.upload.job_id:
                common = await self._common(earlier)
                common.is_exact_copy = len(self.history.standings[earlier.id].cancelled) < earlier.records

    def _plan(self, among: Iterable[Earlier], *, may_hash: bool = False) -> Plan:
        """Ids where they say all. Otherwise content, and the ids that the acceptance was once known by."""
        upload, columns, plan = self.upload, self._summary.columns, Plan()
        for earlier in among:
            is_own = earlier.job_id == upload.job_id
            found = [*bases.for_ids(earlier, upload.rules.id_fields, columns)] if is_own else []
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

        worth = [each for each in plan if is_certain(*each)]
        for basis, among in (await self._by_basis(each for each in plan if not is_certain(*each))).items():
            prints, shared = await self._prints(basis), Counter[int]()
            buckets = prints.buckets[: 1 + len(prints.buckets) * _PROBED_ROWS // max(1, prints.count)]
            async for acceptance_id, groups in store.equals(
                self.transaction, basis.key, prints, buckets, among
            ):
                shared[acceptance_id] += sum(len(rows) for rows, _ in groups)
            least = min(_PROBED_ROWS, prints.count) / _LEAST_SHARE
            worth += [(each, basis) for each in among if shared[each.id] >= least]
        return worth

    async def _meet(
        self, plan: Iterable[tuple[Earlier, Basis]], *, is_wanted: Callable[[int], bool] | None = bool
    ) -> None:
        """Links the wanted rows to the records that they equal. With None it only notes that rows do."""
        new = [each for each in plan if each not in self._compared]
        self._compared.update(new)
        for basis, among in (await self._by_basis(new)).items():
            prints, found = await self._prints(basis), defaultdict[int, Links](Links)
            is_content = basis.own.labels is not None
            search = store.equals(self.transaction, basis.key, prints, prints.buckets, among)
            async for acceptance_id, groups in search:
                common = await self._common(self.history.by_id[acceptance_id])
                for rows, seqs in groups:
                    for row in rows if is_content else ():
                        self._is_equal[row] = 1
                    wanted = [*filter(is_wanted, rows)] if is_wanted else []
                    if wanted := self._not_settled_by_origin(wanted, common.earlier, basis):
                        common.link(self.history, found[acceptance_id], wanted, seqs)
            for acceptance_id, links in found.items():
                common = self._commons[acceptance_id]
                common.links.append(links)
                common.is_named |= basis.identifies
                common.has_equals |= not basis.identifies
            self._read_whole |= {each.id for each in among if is_content}

    def _not_settled_by_origin(self, rows: list[int], earlier: Earlier, basis: Basis) -> list[int]:
        """The row of a failure is no repeat of an equal record from before that failure."""
        if basis.identifies or not self._summary.origins:
            return rows
        return [row for row in rows if self._exported_from[row] < earlier.id]

    async def _find_lookalikes(self, candidates: Sequence[Earlier]) -> None:
        """Among the files of its date, each with the rows that `skip_sent` left out of it."""
        upload, rows = self.upload, self._summary.records
        if upload.rules.id_fields or not upload.rules.amount_field or self._summary.origins:
            return
        copied = {each.earlier.id for each in self._commons.values() if each.is_copy(rows)}
        of_date = [
            each
            for each in candidates
            if (each.job_id, each.processing_date) == (upload.job_id, upload.processing_date)
        ][:_LOOKALIKE_FILES]
        parts = {part for each in of_date for part in (each.id, *each.rest_of)}
        among = [each for each in candidates if each.id in parts and each.id not in copied]
        own = (await self._prints(upload.basis)).report.sample
        assert own is not None
        for acceptance_id, theirs in (await store.samples(self.transaction, among)).items():
            earlier = self.history.by_id[acceptance_id]
            columns = bases.counterparts(earlier.columns, self._summary.columns)
            search = asyncio.to_thread(lookalikes.find, own, theirs, columns, upload.rules.amount_field)
            if (apart_from := await keeping_alive(self.transaction, search)) is None:
                continue
            common = await self._common(earlier)
            if await keeping_alive(self.transaction, asyncio.to_thread(self.history.is_given_up, earlier)):
                self.replaces.append(earlier)
            else:
                common.apart_from = apart_from or [*{*earlier.columns} ^ {*self._summary.columns}]

    async def _relate(self, *, is_thorough: bool) -> None:
        """Chooses the acceptances that count, and adds those that continue them, of any age or date.

        Once the file is a copy of one, all that it shares with a recent one counts.
        """
        self.related = [
            each
            for each in self._commons.values()
            if each.is_named
            or each.is_copy(self._summary.records)
            or (is_thorough and each.has_equals and each.earlier in self.recent)
        ]
        self.related.sort(key=lambda each: -each.taken - each.unsent)
        copied = [each.earlier.id for each in self.related if each.is_continued]
        own = [each for each in self.related if each.earlier.job_id == self.upload.job_id]
        copied += {source for each in own for source in each.cancelled_in}  # For `stand_ins`.
        family = [each.id for each in await self.history.found_by("linked", copied)] if copied else []
        family = [*dict.fromkeys([*copied, *family])]
        for earlier in await self.history.get(family):
            await self.history.read_states(earlier)
        for acceptance_id in family:  # It grows meanwhile.
            family += {*self.history.successors[acceptance_id].values()}.difference(family)
        members = await self.history.get(family)
        await self._meet(self._plan(members, may_hash=True))
        await self._add(members)
        self._family = [self._commons[each.id] for each in members]
        for earlier, basis in self._plan(each.earlier for each in self.related):
            self._commons[earlier.id].is_identified |= basis.identifies

    async def _add(self, acceptances: Iterable[Earlier]) -> None:
        known = {each.earlier.id for each in self.related}
        self.related += [await self._common(each) for each in acceptances if each.id not in known]

    async def _match(self) -> None:
        """Applies `match` to the acceptances that the file continues, or else to the recent ones."""
        upload = self.upload
        if not upload.match or upload.allows_duplicates:
            return
        continued = [each.earlier for each in self.related]
        await self._identify(self._plan_of_match(continued or self.recent))
        wanted = self.recent
        if continued:
            lacked = asyncio.to_thread(list, filter(self._lacks_records_of, self.related))
            wanted = [each.earlier for each in await keeping_alive(self.transaction, lacked)]
            wanted += await self._match_the_rest([each for each in self.recent if each not in continued])
        self.unmatchable = [
            each
            for each in wanted
            if each.job_id == upload.job_id
            and bases.theirs_of(each, upload.match, self._summary.columns)
            and not self._plan_of_match([each])
        ]

    def _lacks_records_of(self, common: Common) -> bool:
        return not common.is_identified and len(self.accounted_for(common)) < common.earlier.records

    async def _match_the_rest(self, others: list[Earlier]) -> list[Earlier]:
        """Matches the rows that still look new, if by `match` they are a copy of another recent file.

        The other rows are known. They may share their `match`, such as an account, with an older payment.
        Returns the acceptances that so many rows could be a copy of.
        """
        if not others:
            return []
        so_far, shared = await self._pair(Pairing(self._summary.records)), Counter[int]()

        def is_new(row: int) -> bool:
            return so_far.kinds[row] == NEW

        def is_most_of(earlier: Earlier, rows: int) -> bool:
            return 2 * rows > min(self._summary.records, earlier.records)

        possible = [each for each in others if is_most_of(each, so_far.count(NEW))]
        for basis, among in (await self._by_basis(self._plan_of_match(possible))).items():
            prints = await self._prints(basis)
            search = store.equals(self.transaction, basis.key, prints, prints.buckets, among)
            async for acceptance_id, groups in search:
                shared[acceptance_id] += sum(is_new(row) for rows, _ in groups for row in rows)
        if any(is_most_of(each, shared[each.id]) for each in possible):
            await self._identify(self._plan_of_match(others), is_new)
        return possible

    def _plan_of_match(self, among: Iterable[Earlier]) -> Plan:
        every = ((each, bases.of_match(each, self.upload.match, self._summary.columns)) for each in among)
        return [(each, basis) for each, basis in every if basis and each.job_id == self.upload.job_id]

    async def _identify(self, plan: Plan, is_wanted: Callable[[int], bool] = bool) -> None:
        await self._meet(plan, is_wanted=is_wanted)
        await self._add(each.earlier for each in self._commons.values() if each.is_named)
        for common in self.related:
            common.is_identified |= any(each is common.earlier for each, _ in plan)

    async def _pair(self, pairing: Pairing) -> Pairing:
        work = asyncio.to_thread(pairing.pair, self.related, self.upload.job_id)
        await keeping_alive(self.transaction, work)
        return pairing

    async def _find_unchanged(self) -> None:
        """Compares the content of the rows that an id or an origin has shown to be taken.

        Not with another job's: that may be another department's, whose values could then be guessed.
        """
        if self.pairing.count(TAKEN):
            among = await self.history.get([*{*self.pairing.row_of, *(c.earlier.id for c in self.related)}])
            own = [each for each in among if each.job_id == self.upload.job_id]
            columns = self._summary.columns
            plan = [
                (each, basis) for each in own for basis in bases.for_content(each, columns, may_hash=True)
            ]
            await self._meet(plan, is_wanted=None)

    async def _by_basis(self, plan: Iterable[tuple[Earlier, Basis]]) -> dict[Basis, list[Earlier]]:
        """Groups the acceptances, and makes the fingerprints that they lack."""
        groups = defaultdict[Basis, list[Earlier]](list)
        for earlier, basis in plan:
            await store.make(self.transaction, earlier, basis)
            groups[basis].append(earlier)
        return groups

    async def _prints(self, basis: Basis) -> Prints:
        return await keeping_alive(self.transaction, self.upload.file.prints(basis.own))
