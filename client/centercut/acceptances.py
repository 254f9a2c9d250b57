"""Registering records, and what was registered."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from pydantic import ValidationError

from centercut.connection import Connection
from centercut.documents import given, parse_exactly, path_of, read, refusal
from centercut.sources import Source, body_of, is_pipe
from centercut_shared.contracts.acceptance import Acceptance, DryRun, UploadOptions
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.reading import FileOptions


class AcceptanceCalls(Connection):
    def register(self, job_id: str, source: Source, **options: Any) -> Acceptance:
        """All of the records, or none: also none if the source raises. The options are those of `upload`."""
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
        return self._post_file(path_of("jobs", job_id, "acceptances"), source, UploadOptions, **options)

    def _post_file(
        self,
        path: str,
        source: Source,
        allowed: type[FileOptions],
        /,
        format: str | None = None,
        charset: str | None = None,
        idempotency_key: str | None = None,
        **options: object,
    ) -> bytes:
        options = given(options)
        try:  # Here too, since a source may be readable only once.
            checked = allowed.model_validate(options)
        except ValidationError as error:
            raise refusal(Invalid.from_pydantic(error.errors())) from None
        if checked.columns:
            options["columns"] = checked.columns  # It may have been a list.
        return self._send_file(path, source, format, charset, idempotency_key, **options)

    def _send_file(
        self,
        path: str,
        source: Source,
        /,
        format: str | None = None,
        charset: str | None = None,
        idempotency_key: str | None = None,
        **options: object,
    ) -> bytes:
        if is_pipe(source):
            options.setdefault("piped", True)
        with body_of(source, format, charset) as (content_type, pieces):
            headers = {"Content-Type": content_type, "Idempotency-Key": idempotency_key}
            with self.stream(
                "POST", path, options, headers=headers, content=pieces, timeout_s=None
            ) as answer:
                return answer.read()

    def acceptance(self, job_id: str, acceptance_no: int) -> Acceptance:
        return read(Acceptance, self.get(path_of("jobs", job_id, "acceptances", acceptance_no)))

    def acceptances(self, job_id: str, *, processing_date: date | str | None = None) -> Iterator[Acceptance]:
        found = self.items(path_of("jobs", job_id, "acceptances"), processing_date=processing_date)
        return (read(Acceptance, item) for item in found)

    def purge(self, job_id: str, acceptance_no: int) -> Acceptance:
        """Deletes a finished acceptance's records and replies. Its totals stay."""
        self.change("DELETE", path_of("jobs", job_id, "acceptances", acceptance_no, "records"))
        return self.acceptance(job_id, acceptance_no)
