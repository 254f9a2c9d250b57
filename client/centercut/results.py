"""What has become of the records: totals, the records themselves, and what needs a person."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import date
from typing import TYPE_CHECKING

from centercut.connection import Connection, Listing
from centercut.documents import check_filters, parse_exactly, path_of, read, refusal
from centercut.errors import Unreachable
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.attention import AttentionItem, AttentionPage
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.problems import NotFound
from centercut_shared.contracts.results import (
    AcceptanceTotals,
    Breakdown,
    DateTotals,
    ExportedRecord,
    Found,
    FoundLine,
    Group,
    Point,
    Result,
    Story,
    Throughput,
    TotalsPage,
)

if TYPE_CHECKING:
    import httpx

# An execution's id means that one round. A job's id with an acceptance number means all rounds.
Scope = int | tuple[str, int]
_ATTENTION_FILTERS = ("job_id", "kind", "acceptance_no", "execution_id", "with_acknowledged", "per_kind")


class ResultCalls(Connection):
    def result(self, execution_id: int) -> Result:
        """The figures of one round."""
        return read(Result, self.get(path_of("results", execution_id)))

    def error_groups(self, execution_id: int) -> list[Group]:
        """A round's failed, in-doubt and held records by error code, the commonest first."""
        return read(Breakdown, self.get(path_of("results", execution_id, "errors"))).items

    def throughput(self, execution_id: int) -> list[Point]:
        """A round's progress at evenly spaced moments."""
        return read(Throughput, self.get(path_of("results", execution_id, "throughput"))).points

    def date_totals(self, processing_date: date | str) -> DateTotals | None:
        """The totals over all acceptances of a processing date, or None if it has none."""
        page = read(TotalsPage, self.get("/results", processing_date=processing_date, limit=1))
        return next(iter(page.dates), None)

    def totals(self, job_id: str, acceptance_no: int) -> AcceptanceTotals:
        """An acceptance's totals. Each record counts once, in its present state."""
        for totals in self.all_totals(job_id=job_id, acceptance_no=acceptance_no):
            return totals
        raise refusal(NotFound(f"Job {job_id} has no acceptance {acceptance_no}."))

    def all_totals(self, **filters: object) -> Listing[AcceptanceTotals]:
        """The totals of many acceptances, by `job_id`, `processing_date` and `order`."""
        check_filters(filters, "job_id", "processing_date", "acceptance_no", "order")
        return self._list(AcceptanceTotals, "/results", **filters)

    def records(self, scope: Scope, **selection: object) -> Iterator[ExportedRecord]:
        """Records with their outcomes, by `state`, `after` and `limit`. A fraction in one is a Decimal."""
        with self.export(scope, **selection) as response:
            for line in response.iter_lines():
                if not line.startswith("{"):  # A broken export ends with a line of plain words.
                    raise Unreachable(self.url, line, may_have_changed=False)
                yield read(ExportedRecord, parse_exactly(line))

    def export(self, scope: Scope, **selection: object) -> AbstractContextManager["httpx.Response"]:
        """The same records as a stream of bytes, in the `format` jsonl, csv or results."""
        owner = ("jobs", scope[0], "acceptances", scope[1]) if isinstance(scope, tuple) else (scope,)
        return self.stream("GET", path_of("results", *owner, "records"), selection, timeout_s=None)

    def find(self, job_id: str, field: str, value: object, **options: object) -> Iterator[FoundLine]:
        """A line for each round of each record that has the value. A scan goes on to its end."""
        while True:
            page = self.find_page(job_id, field, value, **options)
            yield from page.items
            if page.next is None:
                return
            options["cursor"] = page.next

    def find_page(self, job_id: str, field: str, value: object, **options: object) -> Found:
        """One page of `find`, by `processing_date`, `acceptance_no`, `order`, `cursor` and `limit`."""
        search = {"job_id": job_id, "field": field, "value": value, **options}
        with self.stream("GET", "/results/records", search) as answer:
            return read(Found, parse_exactly(answer.read()))

    def story(self, job_id: str, acceptance_no: int, seq: int) -> Story:
        """One record's present state, with each of its rounds, corrections and notes."""
        path = path_of("results", "jobs", job_id, "acceptances", acceptance_no, "records", seq)
        with self.stream("GET", path, {}) as answer:
            return read(Story, parse_exactly(answer.read()))

    def attention(self, **filters: object) -> Listing[AttentionItem]:
        """What needs a person, the newest first.

        The filters are `job_id`, `acceptance_no`, `execution_id`, `kind`, `with_acknowledged` and `per_kind`.
        """
        check_filters(filters, *_ATTENTION_FILTERS)
        return self._list(AttentionItem, "/attention", **filters)

    def attention_page(self, **filters: object) -> AttentionPage:
        """One page of `attention`, with the number of items on all pages."""
        check_filters(filters, *_ATTENTION_FILTERS)
        return read(AttentionPage, self.get("/attention", **filters))

    def acknowledge(self, item_id: int, note: str | None = None) -> AttentionItem:
        """Takes an item off the attention list. Nothing is sent or given up."""
        path = path_of("attention", item_id, "acknowledge")
        return read(AttentionItem, self.change("POST", path, {"note": note}))


def all_rounds(of: Acceptance | AcceptanceTotals | Execution) -> tuple[str, int]:
    """The scope of its whole acceptance."""
    return of.job_id, of.acceptance_no
