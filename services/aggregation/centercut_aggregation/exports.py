"""/results/.../records: the ledger as a stream."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any, Literal

from asyncpg import Record
from fastapi import APIRouter, Path, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from centercut_aggregation.formats import Csv, JsonLines
from centercut_aggregation.record_reader import RecordReader
from centercut_shared.contracts.base import MAX_INT, JobId
from centercut_shared.contracts.problems import Invalid, Problem, Unavailable
from centercut_shared.contracts.results import PRESENT_STATES, PresentState
from centercut_shared.formats.spreadsheet import origin_source
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit, audit_reading
from centercut_shared.platform.database import BULK_TIMEOUT_S, Database, load_queries
from centercut_shared.platform.departments import BY_PATH
from centercut_shared.platform.parameters import RowId
from centercut_shared.platform.runtime import CurrentRuntime, Runtime

SQL = load_queries(__file__)
router = APIRouter(prefix="/results", tags=["results"], dependencies=[BY_PATH])

STREAM: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {JsonLines.media_type: {}, Csv.media_type: {}}}},
}


class Selection(BaseModel):
    # A misspelt filter would export the successes too, and those may be registered again.
    model_config = ConfigDict(extra="forbid")

    state: list[PresentState | Literal[""]] = Field(
        default=[], description="May repeat. Default: every state."
    )
    format: Literal["jsonl", "csv", "results"] = Field(
        default="jsonl", description="`results` is the CSV for those who sent the input."
    )
    after: int = Field(default=0, ge=0, le=MAX_INT, description="Only records after this seq.")
    limit: int = Field(default=MAX_INT, ge=1, le=MAX_INT)

    @property
    def states(self) -> set[PresentState]:
        return {state for state in self.state if state} or set(PRESENT_STATES)


@router.get("/{execution_id}/records", **STREAM)
async def export_round(
    caller: Operator, runtime: CurrentRuntime, execution_id: RowId, selection: Annotated[Selection, Query()]
) -> StreamingResponse:
    """The records of one round, in seq order."""
    if {"skipped", "cancelled"}.intersection(selection.state):
        raise Invalid.field(
            "state", "skipped and cancelled are states of an acceptance: export all its rounds"
        )
    reader = await RecordReader.of_execution(runtime.db, execution_id)
    await _audit(runtime, caller.name, f"executions/{execution_id}", selection)
    return await _export(runtime, reader, selection, f"execution-{execution_id}")


@router.get("/jobs/{job_id}/acceptances/{acceptance_no}/records", **STREAM)
async def export_acceptance(
    caller: Operator,
    runtime: CurrentRuntime,
    job_id: JobId,
    acceptance_no: Annotated[int, Path(ge=0, le=MAX_INT)],
    selection: Annotated[Selection, Query()],
) -> StreamingResponse:
    """Each record of an acceptance once, in its present state over all its rounds and corrections."""
    reader = await RecordReader.of_acceptance(runtime.db, job_id, acceptance_no)
    await _audit(runtime, caller.name, f"jobs/{job_id}/acceptances/{acceptance_no}", selection)
    return await _export(runtime, reader, selection, f"{job_id}-acceptance-{acceptance_no}")


async def _audit(runtime: Runtime, actor: str, target: str, selection: Selection) -> None:
    asked = selection.model_dump(exclude_defaults=True) | {"format": selection.format}
    if "limit" in asked:
        await audit_reading(runtime.db, actor, "read", target, asked)
    else:
        await audit(runtime.db, actor, "export", target, after=asked)


async def _export(
    runtime: Runtime, reader: RecordReader, selection: Selection, name: str
) -> StreamingResponse:
    form = await _form(reader, selection.format)
    suffix = "-results.csv" if selection.format == "results" else f".{selection.format}"
    batches = reader.batches(selection.states, selection.after, selection.limit)
    # Read before the status line is sent, while an error can still be a problem document.
    first = form.head() + form.rows(await anext(batches))
    headers = {
        "Content-Disposition": f'attachment; filename="{name}{suffix}"',
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    chunks = _chunks(first, batches, form, runtime.draining)
    return StreamingResponse(chunks, media_type=form.media_type, headers=headers)


async def _form(reader: RecordReader, name: str) -> Csv | JsonLines:
    if name == "jsonl":
        return JsonLines(reader.round_numbers)
    captured = await _captured_names(
        reader.db, [*reader.rounds, *reader.correcting], thoroughly=name == "results"
    )
    source = origin_source(*(reader.rounds[0][key] for key in ("job_id", "acceptance_no", "accepted_at")))
    return Csv(reader.round_numbers, reader.columns, captured, has_details=name == "csv", source=source)


async def _chunks(
    first: bytes, batches: AsyncIterator[Sequence[Record]], form: Csv | JsonLines, draining: asyncio.Event
) -> AsyncIterator[bytes]:
    yield first
    try:
        async for batch in batches:
            if batch and draining.is_set():
                raise Unavailable("The service is shutting down.")
            yield form.rows(batch)
    except Exception as error:
        # Raising cuts the connection, which the client sees. The line is for whoever finds the file.
        cause = error.detail if isinstance(error, Problem) else "The service's log has the cause."
        yield form.broken_end(f"EXPORT INCOMPLETE. {cause}")
        raise


async def _captured_names(db: Database, rounds: Sequence[Record], *, thoroughly: bool) -> list[str]:
    """The names of the captured values, which a CSV file must know before its first row.

    A resume replaces the plan, so only a pass over the outcomes finds a name that was dropped at one.
    """
    plans = [each["plan"] for each in rounds if each["plan"]]
    names = [name for plan in plans for name in plan["service"].get("capture", ())]
    if thoroughly and (resumed := [each["id"] for each in rounds if each["starts"] > 1]):
        names += [
            row["name"] for row in await db.fetch(SQL["captured_names"], resumed, timeout=BULK_TIMEOUT_S)
        ]
    return list(dict.fromkeys(names))
