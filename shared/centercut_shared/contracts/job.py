"""The definition of a center-cut job, and of a DTO."""

import re
from datetime import datetime, time, timedelta
from itertools import pairwise
from operator import not_
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from centercut_shared.contracts.base import MAX_INT, STORED, Code, Document, FieldName, JobId, Model
from centercut_shared.contracts.calendar import TIME_OF_DAY, TimeOfDay, moment_of
from centercut_shared.contracts.deadline import Deadline
from centercut_shared.contracts.problems import FieldError
from centercut_shared.contracts.reading import JobInput
from centercut_shared.contracts.reconciliation import JobStatement
from centercut_shared.formats.exact_json import ExactJson


def decimals_of(code: str) -> int | None:
    """None where the standard fixes none, as for gold, or has withdrawn the code."""
    from iso4217 import Currency  # Parses its table on import.

    return Currency[code].exponent if code in Currency.__members__ else None


def _known(code: str, info: ValidationInfo) -> str:
    if info.context != STORED:
        from iso4217 import Currency

        if code not in Currency.__members__:
            raise ValueError("is no ISO 4217 code, such as EUR")
    return code


CurrencyCode = Annotated[
    str, StringConstraints(pattern=r"^[A-Za-z]{3}$", to_upper=True), AfterValidator(_known)
]


MAX_THREADS = 4096
# The error code of a pending record that an operator set to failed.
SKIPPED = "SKIPPED"

IdPeriod = Literal["always", "day", "month"]
Threads = Annotated[int, Field(strict=True, ge=1, le=MAX_THREADS)]
NodeThreads = dict[Code, Annotated[int, Field(strict=True, ge=0, le=MAX_THREADS)]]
Rate = Annotated[float, Field(ge=0.001, le=10_000_000)]


def parse_params(text: str) -> dict[str, str]:
    """`a=1;b=2` as a mapping."""
    pairs = [part.partition("=") for part in text.split(";") if part.strip()]
    for name, equals, _ in pairs:
        if not equals or not name.strip():
            raise ValueError(f"{name!r} is not of the form name=value")
    return {name.strip(): value for name, _, value in pairs}


def _check_params(text: str) -> str:
    parse_params(text)
    return text


class Window(Document):
    """The time of day in which a job's files start by themselves."""

    start: TimeOfDay = Field(description="The time of day at which the window opens, as HH:MM.")
    end: TimeOfDay = Field(
        description="The time of day at which it closes, as HH:MM. The window may cross midnight."
    )
    time_zone: ZoneInfo | None = Field(
        default=None,
        description="The zone of those times, such as Asia/Seoul. By default it is the server's.",
    )

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if time.fromisoformat(self.start) == time.fromisoformat(self.end):
            raise FieldError("end", "must differ from start; use all_day for no window")
        return self

    def is_open(self, moment: datetime, default_zone: ZoneInfo) -> bool:
        """By the wall clock, so a day on which clocks change needs no rule of its own."""
        now = moment.astimezone(self.time_zone or default_zone).time()
        start, end = time.fromisoformat(self.start), time.fromisoformat(self.end)
        return start <= now < end if start < end else now >= start or now < end

    def next_start(self, moment: datetime, default_zone: ZoneInfo) -> datetime:
        zone = self.time_zone or default_zone
        days = (moment.astimezone(zone).date() + timedelta(days=offset) for offset in range(3))
        return next(start for day in days if (start := moment_of(day, self.start, zone)) > moment)


class Cutoff(Document):
    """From when on a job sends nothing for the rest of a day."""

    at: TimeOfDay = Field(
        description="The time of day, as HH:MM, from which nothing is sent until the next open day."
    )
    time_zone: ZoneInfo | None = Field(
        default=None, description="The zone of that time. By default it is the calendar's, or the server's."
    )

    @model_validator(mode="after")
    def _leaves_time_to_send(self) -> Self:
        if time.fromisoformat(self.at) < time(0, 1):
            raise FieldError("at", "would leave no time to send; the job's calendar alone closes at midnight")
        return self


def parse_retry_time(text: str) -> tuple[int, str]:
    """`+2 09:00` as the number of open days and the time of day."""
    if not (match := re.fullmatch(rf"(?:\+(\d{{1,3}}) +)?({TIME_OF_DAY})", text, re.ASCII)):
        raise ValueError(f"{text[:40]!r} is neither a time such as 14:00, nor one such as +1 09:00")
    return int(match[1] or 0), match[2]


def _check_retry_times(texts: list[str]) -> list[str]:
    times = [(days, time.fromisoformat(at)) for days, at in map(parse_retry_time, texts)]
    if any(earlier >= later for earlier, later in pairwise(times)):
        raise ValueError("must name each time once, the earliest first")
    return texts


class Subsequent(Document):
    """A batch job that follows a job's rounds."""

    when: Literal["always", "on_completed", "on_error", "final"] = Field(
        description="After which rounds it runs: `always`, `on_completed` for one without errors, "
        "`on_error`, or `final` for the last automatic one. A round that is stopped or "
        "cancelled starts nothing."
    )
    batch_job: Code = Field(description="The batch job to run.")
    params: Annotated[str, AfterValidator(_check_params)] = Field(
        default="", description="Further parameters for the batch job, as `a=1;b=2`."
    )


def stored_code(service_code: str) -> str:
    """A service's own SKIPPED must not pass for an operator's, which is no failure."""
    return f"{SKIPPED}_BY_SERVICE" if service_code == SKIPPED else service_code


class Job(Document):
    name: str = Field(
        min_length=1, max_length=200, description="The name that people see, of up to 200 characters."
    )
    description: str = Field(default="", max_length=4000, description="Free text for people.")
    enabled: bool = Field(
        default=True, description="Nothing starts a job that is not enabled. It still takes files."
    )
    approval: bool = Field(default=False, description="No file starts until a second person has approved it.")
    lv2: str | None = Field(
        default=None,
        max_length=200,
        description="The job's department. A token that is limited to others does not see the job.",
    )
    lv3: str | None = Field(
        default=None,
        max_length=200,
        description="A second level of your own classification, below the department. Jobs can be listed by "
        "it.",
    )
    online_service: Code = Field(description="The online service that the records are sent to.")
    input_dto: Code | None = Field(
        default=None, description="The DTO that types and checks the records when a file is registered."
    )
    processing_service: Code = Field(
        default="default", description="Only the nodes that serve this code get the job's threads."
    )
    division: Literal["parallel", "sequential"] = Field(
        default="parallel",
        description="A `parallel` job sends its records in any order. A `sequential` one sends those of "
        "each key one at a time, in the order of the file, which need not be sorted.",
    )
    sequence_key: FieldName | None = Field(
        default=None,
        description="The field that holds a record's key, such as its account. A sequential job needs one, "
        "and a parallel job has none.",
    )
    amount_field: FieldName | None = Field(
        default=None,
        description="The field that holds a record's amount. Its exact sum is kept for each state.",
    )
    id_field: FieldName | Annotated[list[FieldName], Field(min_length=1, max_length=16)] | None = Field(
        default=None,
        description="The field that identifies a record, or a list of fields that do so together. "
        "No id is sent twice.",
    )
    id_period: IdPeriod = Field(
        default="always",
        exclude_if=lambda period: period == "always",
        description="With `day` or `month`, the same id or the same file may come again in another such "
        "period of the processing date.",
    )
    currency: CurrencyCode | None = Field(
        default=None,
        description="The currency of the amounts, as an ISO 4217 code such as EUR. An amount with more "
        "decimals than the currency has is refused.",
    )
    input: JobInput | None = Field(
        default=None,
        description="The usual options for reading the job's files. An upload's own options take their "
        "place.",
    )
    undoes: JobId | None = Field(
        default=None,
        description="This job takes back the payments of that job. Its input comes only from there, and "
        "each success makes the original `returned`.",
        exclude_if=lambda value: value is None,
    )
    statement: JobStatement | None = Field(
        default=None,
        description="These are the usual options for reconciling with the service's statement.",
        exclude_if=lambda value: value is None,
    )
    log_level: str = Field(
        default="INFO",
        pattern=r"^[A-Za-z]{1,16}$",
        description="A word such as DEBUG, which is sent to the service in the `X-Log-Level` header.",
    )
    exec_param: str | dict[str, ExactJson] | None = Field(
        default=None,
        description="Text or a JSON object, which is added as `ccExecParam` to each body that is a JSON "
        "object or a form.",
    )
    pace: Literal["adaptive", "fixed"] = Field(
        default="adaptive",
        description="An `adaptive` job uses as many of its threads as the service can spare. A `fixed` one "
        "uses them all.",
    )
    threads: Threads = Field(
        default=8, description="The most calls in flight, over all nodes, from 1 to 4,096."
    )
    records_per_call: int = Field(
        default=1000,
        strict=True,
        ge=1,
        le=10_000,
        description="The most records that a thread hands to its node at once, from 1 to 10,000. It does "
        "not change how many records a call to the service carries.",
    )
    assignment: Literal["automatic", "manual"] = Field(
        default="automatic",
        description="With `automatic`, the threads are spread evenly over the available nodes. With "
        "`manual`, each node gets the number that is set for it.",
    )
    node_threads: NodeThreads = Field(
        default_factory=dict,
        description="The threads of each node, by its name, for a manual assignment. They must add up to "
        "`threads`.",
    )
    max_rate: Rate | None = Field(
        default=None, description="The most calls a second, over all nodes. By default there is no limit."
    )
    on_error: Literal["continue", "stop"] = Field(
        default="continue",
        description="With `stop`, an execution stops at its first failure or doubt. With `continue`, it "
        "goes on with the other records.",
    )
    max_errors: int | None = Field(
        default=None,
        strict=True,
        ge=0,
        le=MAX_INT,
        description="An execution stops when more records than this have failed since it was started or "
        "resumed.",
    )
    max_error_percent: float | None = Field(
        default=None,
        ge=0,
        le=100,
        description="An execution stops when more than this percentage of the round's records has failed "
        "since it was started or resumed.",
    )
    total_rounds: int = Field(
        default=1,
        strict=True,
        ge=1,
        le=1000,
        description="How many rounds a file may have, up to 1,000. With 3, it has the first run and up to "
        "two more for its failures.",
    )
    error_handling: Literal["manual", "automatic"] = Field(
        default="manual",
        description="Who takes failed records into the next round: an operator (`manual`), or centercut "
        "(`automatic`).",
    )
    reprocess_wait_minutes: float = Field(
        default=0,
        ge=0,
        le=366 * 1440,
        description="The minutes before an automatic round is made. It may be a fraction.",
    )
    reprocess_error_codes: list[str] = Field(
        default_factory=list,
        description="The error codes that an automatic round takes; by default, all. It never takes "
        "a record that an operator has skipped. A 2xx reply with a listed code counts as failed, so list "
        "only codes with which the service books nothing.",
    )
    auto_execution: Literal["never", "all_day", "window"] = Field(
        default="never",
        description="With `all_day`, a registered file starts by itself once its processing date has come. "
        "With `window`, it does so only at the times of the window.",
    )
    auto_window: Window | None = Field(
        default=None,
        description="The time of day in which files start by themselves. It is required when "
        "`auto_execution` is `window`.",
    )
    deadline: Deadline | None = Field(
        default=None,
        description="When the job's file must have come and been finished. A missing file or unfinished "
        "work then needs a person.",
    )
    # These three are stored only where they are set: 0.2.0 refuses to send for a job that has one.
    calendar: Code | None = Field(
        default=None,
        exclude_if=not_,
        description="The calendar on whose closed days the job sends nothing and has no deadline.",
    )
    cutoff: Cutoff | None = Field(
        default=None, exclude_if=not_, description="From when on the job sends nothing for the rest of a day."
    )
    retry_at: Annotated[list[str], AfterValidator(_check_retry_times)] = Field(
        default_factory=list,
        max_length=100,
        exclude_if=not_,
        description="When the automatic rounds are made and started, in place of `reprocess_wait_minutes`: "
        "14:00 is on the day on which the first round ended, and +1 09:00 is one open day later. "
        "By default the job then has `automatic` for `error_handling`, and a round for each time.",
    )
    subsequent: Subsequent | None = Field(
        default=None, description="A batch job that is run when a round ends."
    )
    retention_days: float | None = Field(
        default=None,
        gt=0,
        le=36_500,
        description="A finished file's records are purged after so many days. Default: the installation's.",
        exclude_if=lambda days: days is None,
    )

    @field_validator("id_field")
    @classmethod
    def _one_field_is_no_list(cls, fields: str | list[str] | None) -> str | list[str] | None:
        return fields[0] if isinstance(fields, list) and len(fields) == 1 else fields

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.division == "sequential" and self.sequence_key is None:
            raise FieldError("sequence_key", "is required when division is sequential")
        if len(set(self.id_fields)) < len(self.id_fields):
            raise FieldError("id_field", "names a field twice")
        if self.division == "parallel" and self.sequence_key is not None:
            raise FieldError("sequence_key", "keeps no order unless division is sequential")
        if self.assignment == "manual" and (total := sum(self.node_threads.values())) != self.threads:
            raise FieldError("node_threads", f"adds up to {total}, but threads is {self.threads}")
        if self.assignment == "automatic" and self.node_threads:
            raise FieldError("node_threads", "applies only when assignment is manual")
        if self.auto_execution == "window" and self.auto_window is None:
            raise FieldError("auto_window", "is required when auto_execution is window")
        return self

    @model_validator(mode="after")
    def _has_rounds_for_its_retries(self) -> Self:
        if not self.retry_at:
            return self
        if "error_handling" not in self.model_fields_set:
            self.error_handling = "automatic"
        if "total_rounds" not in self.model_fields_set:
            self.total_rounds = len(self.retry_at) + 1
        if self.error_handling != "automatic" or self.total_rounds == 1:
            raise FieldError("retry_at", "needs error_handling automatic, and total_rounds of 2 or more")
        return self

    @property
    def id_fields(self) -> list[str]:
        return [self.id_field] if isinstance(self.id_field, str) else self.id_field or []

    def reprocesses(self, error_code: str | None) -> bool:
        """Whether a failure with this code is meant for a next round, if there is one."""
        if error_code == SKIPPED:
            return False
        codes = [stored_code(code) for code in self.reprocess_error_codes]
        return self.error_handling == "manual" or not codes or error_code in codes


class NamedJob(Job):
    """Sends each record of a file to an online service."""

    id: JobId | None = Field(
        default=None, description="Its id: up to 64 letters, digits, `_` and `-`. In YAML, this is the key."
    )


class NamedDto(Model):
    name: str = Field(description="Its name, such as com.bank.DebitIn.")
    json_schema: dict[str, Any] = Field(description="The JSON Schema that describes one record.")
