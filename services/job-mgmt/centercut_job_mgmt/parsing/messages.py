"""What the intake is asked to do, and what it reports. Both cross a process boundary as JSON."""

from typing import Any

from msgspec import Struct

from centercut_shared.formats.input_files import Format


class Reading(Struct, kw_only=True):
    """How the uploader says that the file is to be read."""

    format: Format
    charset: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    last_line: int | None = None
    sheet: str | None = None
    decimal_separator: str | None = None
    date_order: str | None = None
    columns: list[str] | None = None
    totals_row: str | None = None
    # A checked `contracts.layout.Layout`.
    layout: dict[str, Any] | None = None
    piped: bool = False
    # The options of the job's `input`, for those that are not given above.
    usual: "Reading | None" = None


class Rules(Struct, kw_only=True):
    """What the job, its DTO and its online service ask of each record."""

    sequence_key: str | None = None
    lanes: int = 1024
    amount_field: str | None = None
    id_field: str | None = None
    service_fields: list[str] = []
    path_fields: list[str] = []
    query_fields: list[str] = []
    currency: str | None = None
    currency_decimals: int | None = None
    schema: dict[str, Any] | None = None
    # Further columns that must be there, and why.
    needed: dict[str, str] = {}


class ParseRequest(Struct):
    reading: Reading
    rules: Rules
    execution_id: int
    max_bytes: int


class Summary(Struct, tag=True):
    records: int
    amount: str | None
    columns: list[str]
    digest: bytes
    first_records: list[str]
    # As `provenance` has them.
    line_jumps: list[tuple[int, int | None]] = []
    origins: dict[str, bytes] = {}


class Refusal(Struct, tag=True):
    too_large: bool
    detail: str
    errors: list[dict[str, Any]]
