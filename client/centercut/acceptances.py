"""Files: registering one, approving it, and reconciling it with the online service's statement."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from centercut.connection import Connection, Listing
from centercut.documents import Document, check_filters, given, parse_exactly, path_of, read, refusal
from centercut.sources import Source, body_of, file_name_of, is_pipe
from centercut_shared.contracts.acceptance import Acceptance, DryRun, UploadOptions
from centercut_shared.contracts.approval import Approval, Review
from centercut_shared.contracts.erasure import Erasure
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.reading import FileOptions
from centercut_shared.contracts.reconciliation import ReconcileOptions, Reconciliation

if TYPE_CHECKING:
    import httpx


class AcceptanceCalls(Connection):
    def register(self, job_id: str, source: Source, **options: Any) -> Acceptance:
        """Stores all of the records, or none if anything fails. The options are those of `upload`."""
        if options.get("dry_run"):
            raise TypeError("Call dry_run(), which has an answer of its own.")
        return read(Acceptance, parse_exactly(self.upload(job_id, source, **options)))

    def dry_run(self, job_id: str, source: Source, **options: Any) -> DryRun:
        """Checks all that `register` would, and stores nothing."""
        return read(DryRun, parse_exactly(self.upload(job_id, source, **options, dry_run=True)))

    def upload(self, job_id: str, source: Source, **options: Any) -> bytes:
        """Streams the source, and returns the answer unparsed.

        The options are `format`, `charset`, `idempotency_key`, and the fields of `UploadOptions`.
        """
        path = path_of("jobs", job_id, "acceptances")
        options["file_name"] = options.get("file_name") or file_name_of(source)
        return self._post_file(path, source, **_checked(UploadOptions, **options))

    def register_from(self, job_id: str, source: str, **options: Any) -> Acceptance:
        """Registers the results of another job's acceptance, such as `QUOTE/7`. Each record comes only once.

        `where` is a mapping and `records` has numbers. The other options are those of `RegisterOptions`.
        """
        return read(Acceptance, self._post_source(job_id, source, **options, dry_run=None))

    def dry_run_from(self, job_id: str, source: str, **options: Any) -> DryRun:
        """Checks all that `register_from` would, and stores nothing."""
        return read(DryRun, self._post_source(job_id, source, **options, dry_run=True))

    def _post_source(
        self,
        job_id: str,
        source: str,
        where: Mapping[str, object] | None = None,
        records: Iterable[int] | str | None = None,
        idempotency_key: str | None = None,
        **options: object,
    ) -> Any:
        if self._is_dry_run:
            raise refusal(Invalid("This call has no preview, but a dry run with its own answer."))
        if records is not None and not isinstance(records, str):
            records = ",".join(map(str, records))
        if records == "":
            raise refusal(Invalid.field("records", "names no record"))
        conditions = [f"{name}={value}" for name, value in (where or {}).items()]
        query = given(options | {"from": source, "where": conditions or None, "records": records})
        path, headers = path_of("jobs", job_id, "acceptances"), {"Idempotency-Key": idempotency_key}
        with self.stream("POST", path, query, headers=headers, timeout_s=None) as answer:
            return parse_exactly(answer.read())

    def _post_file(
        self,
        path: str,
        source: Source,
        /,
        format: str | None = None,
        charset: str | None = None,
        idempotency_key: str | None = None,
        **options: object,
    ) -> bytes:
        if self._is_dry_run:
            raise refusal(Invalid("A call with a file has no preview, but a dry run with its own answer."))
        if is_pipe(source):
            options.setdefault("piped", True)
        with body_of(source, format, charset) as (content_type, pieces):
            headers = {"Content-Type": content_type, "Idempotency-Key": idempotency_key}
            with self.stream(
                "POST", path, options, headers=headers, content=pieces, timeout_s=None
            ) as answer:
                return answer.read()

    def acceptance(self, job_id: str, acceptance_no: int) -> Acceptance:
        """One registered file of a job."""
        return read(Acceptance, self.get(path_of("jobs", job_id, "acceptances", acceptance_no)))

    def acceptances(self, job_id: str, **filters: object) -> Listing[Acceptance]:
        """A job's acceptances, all or by `processing_date`."""
        check_filters(filters, "processing_date")
        return self._list(Acceptance, path_of("jobs", job_id, "acceptances"), **filters)

    def purge(self, job_id: str, acceptance_no: int) -> Acceptance:
        """Deletes a finished acceptance's records and replies. Its totals stay."""
        self.change("DELETE", _path(job_id, acceptance_no, "records"))
        return self.acceptance(job_id, acceptance_no)

    def erase(self, job_id: str, field: str, value: str, *, dry_run: bool = False) -> Erasure:
        """Removes the content of the job's finished records that have the value. States and totals stay."""
        path = path_of("jobs", job_id, "erase") + "?dry_run=true" * (dry_run or self._is_dry_run)
        return read(Erasure, self.change("POST", path, {"field": field, "value": value}))

    def approval(self, job_id: str, acceptance_no: int) -> Approval:
        """Where a file's approval stands."""
        return read(Approval, self.get(_path(job_id, acceptance_no, "approval")))

    def review(self, job_id: str, acceptance_no: int) -> Review:
        """What an approver looks at. The audit log notes that it was read."""
        return read(Review, self.get(_path(job_id, acceptance_no, "review")))

    def approve(
        self,
        job_id: str,
        acceptance_no: int,
        records: int,
        amount: Decimal | int | str | None = None,
        *,
        destination_digest: str | None = None,
    ) -> Approval:
        """Approves a file, with totals from the approver's own source and the digest of their review."""
        stated = {"records": records, "amount": amount, "destination_digest": destination_digest}
        return self._act(Approval, _path(job_id, acceptance_no, "approve"), stated)

    def reject(self, job_id: str, acceptance_no: int, note: str) -> Approval:
        """Cancels a file that awaits approval."""
        return self._act(Approval, _path(job_id, acceptance_no, "reject"), {"note": note})

    def reconcile(
        self,
        job_id: str,
        acceptance_no: int,
        statement: Source,
        match: str | Sequence[str] = (),
        **options: Any,
    ) -> Reconciliation:
        """Compares an acceptance with the service's statement.

        Each `match` is FIELD, FIELD=COLUMN or FIELD~COLUMN. The options are the API's, such as `status` and
        `apply`. What is left out comes from the job's `statement`.
        """
        path = _path(job_id, acceptance_no, "reconcile")
        options["match"] = [match] if isinstance(match, str) else list(match) or None
        answer = self._post_file(path, statement, **_checked(ReconcileOptions, **options))
        return read(Reconciliation, parse_exactly(answer))

    def reconciliation(self, job_id: str, acceptance_no: int, limit: int | None = None) -> Reconciliation:
        """The acceptance's last comparison, with up to `limit` of each finding."""
        return read(Reconciliation, self.get(_path(job_id, acceptance_no, "reconciliation"), limit=limit))

    def export_findings(self, job_id: str, acceptance_no: int) -> AbstractContextManager["httpx.Response"]:
        """All findings of that comparison, as a stream of CSV."""
        path = f"{_path(job_id, acceptance_no, 'reconciliation')}/findings"
        return self.stream("GET", path, {}, timeout_s=None)


def _checked(
    allowed: type[FileOptions],
    /,
    format: str | None = None,
    charset: str | None = None,
    idempotency_key: str | None = None,
    **options: object,
) -> Document:
    """Refuses bad options before the server does, since a source may be readable only once."""
    options = given(options)
    try:
        columns = allowed.model_validate(options).columns  # They may have been a list.
    except ValidationError as error:
        raise refusal(Invalid.from_pydantic(error.errors())) from None
    return given(
        options
        | {"columns": columns, "format": format, "charset": charset, "idempotency_key": idempotency_key}
    )


def _path(job_id: str, acceptance_no: int, call: str) -> str:
    return path_of("jobs", job_id, "acceptances", acceptance_no, call)
