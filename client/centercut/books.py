"""Finding records, and holding them against the online service's own statement."""

from collections.abc import Iterator, Sequence
from typing import Any

from centercut.acceptances import AcceptanceCalls
from centercut.documents import parse_exactly, path_of, read
from centercut.sources import Source
from centercut_shared.contracts.reconciliation import ReconcileOptions, Reconciliation
from centercut_shared.contracts.results import Found, FoundLine


class BookCalls(AcceptanceCalls):
    def find(self, job_id: str, field: str, value: object, **options: object) -> Iterator[FoundLine]:
        """A line for each round of each record that has the value. A scan goes on to its end."""
        while True:
            page = self.find_page(job_id, field, value, **options)
            yield from page.items
            if page.next is None:
                return
            options["cursor"] = page.next

    def find_page(self, job_id: str, field: str, value: object, **options: object) -> Found:
        """The options are `processing_date`, `acceptance_no`, `order`, `cursor` and `limit`."""
        search = {"job_id": job_id, "field": field, "value": value, **options}
        with self.stream("GET", "/results/records", search) as answer:
            return read(Found, parse_exactly(answer.read()))

    def reconcile(
        self,
        job_id: str,
        acceptance_no: int,
        statement: Source,
        match: str | Sequence[str],
        **options: Any,
    ) -> Reconciliation:
        """Each `match` is FIELD or FIELD=COLUMN. Also `amount`, `apply`, and the API's other options."""
        path = path_of("jobs", job_id, "acceptances", acceptance_no, "reconcile")
        options["match"] = [match] if isinstance(match, str) else list(match)
        return read(
            Reconciliation, parse_exactly(self._post_file(path, statement, ReconcileOptions, **options))
        )
