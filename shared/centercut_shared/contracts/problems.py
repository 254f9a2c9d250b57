"""Errors that users see. `platform.error_responses` makes problem documents of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any, ClassVar

from centercut_shared.contracts.remedies import Remedy


class ProblemCode(StrEnum):
    """What a program can tell a refusal by. A code keeps its meaning; the sentence beside it may change."""

    # Any call.
    UNAUTHENTICATED = "unauthenticated"
    """The token is missing, unknown, expired or revoked."""
    FORBIDDEN = "forbidden"
    """The caller's role or department does not allow this, or it needs a second person."""
    NOT_FOUND = "not_found"
    """There is no such thing, or it belongs to another department."""
    METHOD_NOT_ALLOWED = "method_not_allowed"
    """The path does not take this HTTP method."""
    INVALID = "invalid"
    """A field or parameter is wrong. `errors` names each one."""
    TOO_LARGE = "too_large"
    """The request is past a limit of size."""
    CHANGED = "changed"
    """What the call would touch has changed since its dry run, or since you read it. Look again."""
    IDEMPOTENCY_KEY_REUSED = "idempotency_key_reused"
    """This idempotency key was already used for a different request."""
    NEWER_RELEASE = "newer_release"
    """A newer release stored this definition. Try again when the upgrade is over."""
    UNAVAILABLE = "unavailable"
    """centercut cannot answer just now. Repeat the call, with the same idempotency key."""
    DATABASE_UNAVAILABLE = "database_unavailable"
    """PostgreSQL is away, full or locked. Repeat the call, with the same idempotency key."""
    INTERNAL_ERROR = "internal_error"
    """centercut met an error of its own. The service's log has the details."""

    # Definitions, tokens and nodes.
    IN_USE = "in_use"
    """Something still uses this definition, so it cannot be deleted. The message names it."""
    NAME_TAKEN = "name_taken"
    """The name belongs to another token, node or department."""
    UNFINISHED = "unfinished"
    """An acceptance must be finished or cancelled first."""
    NODE_ALIVE = "node_alive"
    """Only a dead node can be forgotten. Drain or stop this one."""
    NO_NODE = "no_node"
    """No node was available to make the probe."""
    NOT_DELIVERED = "not_delivered"
    """A notifier's test message was not delivered. The message says why."""
    OTHER_PERSON = "other_person"
    """Another person has signed in with this browser since the page was opened."""

    # Files.
    UNREADABLE_FILE = "unreadable_file"
    """The file was not registered. `errors` lists its first faults, with any `line` and `option` to set."""
    REPEATED_FILE = "repeated_file"
    """The file was not registered, because it repeats records of an earlier one."""
    CHANGED_ROWS = "changed_rows"
    """A new or cancelled row may have been sent in another form. Say with `match` what identifies a row."""
    NOT_COMPARABLE = "not_comparable"
    """The file is like an earlier one, but it cannot be told which of its rows were sent."""
    SPOILT_BY_SPREADSHEET = "spoilt_by_spreadsheet"
    """A key, id or account has lost leading zeros or digits, as happens in a spreadsheet."""
    UNNAMED_CORRECTIONS = "unnamed_corrections"
    """The file is an export, but no `centercut_origin` says what its rows correct. Export again."""
    OTHER_JOBS_RECORDS = "other_jobs_records"
    """The file has records that another job can still send. Register it with that job."""
    DEFINITIONS_CHANGED = "definitions_changed"
    """The job was changed while the file was being read. Send the file again."""
    NOTHING_TO_HAND_OVER = "nothing_to_hand_over"
    """`--from` found no succeeded or accepted record that the job has not been given before."""
    UNDO_TAKES_NO_FILE = "undo_takes_no_file"
    """A job that undoes another takes its records only from that job, with `--from`."""
    PURGED = "purged"
    """The acceptance's records have been deleted. Only its totals are left."""
    ERASED = "erased"
    """A record's content has been erased, so it cannot be handed to another job."""
    HAS_DOUBTS = "has_doubts"
    """Records are in doubt. Reconcile or resolve them first."""

    # Approval.
    AWAITING_APPROVAL = "awaiting_approval"
    """A second person must approve the file before it can start."""
    APPROVAL_NOT_NEEDED = "approval_not_needed"
    """The file does not wait for an approval."""
    TOTALS_DIFFER = "totals_differ"
    """The count or the sum that the approver gave is not the file's."""
    DESTINATION_CHANGED = "destination_changed"
    """The online service has changed since the approver looked. Review the file again."""

    # Executions and runs.
    WRONG_STATUS = "wrong_status"
    """The execution or run is not in a status that allows this."""
    CANCELLED = "cancelled"
    """The acceptance was cancelled, which is final."""
    NOTHING_TO_START = "nothing_to_start"
    """The job has no registered execution that fits the call."""
    SEVERAL_TO_START = "several_to_start"
    """Several executions fit. Name the acceptance, the round or the processing date."""
    JOB_DISABLED = "job_disabled"
    """The job is disabled, so nothing of it starts."""
    ALREADY_RUNNING = "already_running"
    """The job, batch job or chain is already running."""
    EARLIER_UNFINISHED = "earlier_unfinished"
    """The job is sequential, and an earlier acceptance has to be finished first."""
    OUT_OF_HOURS = "out_of_hours"
    """It is a closed day, past the cut-off, or before the file's date. `out_of_hours` overrides this."""
    NOT_RECONCILED = "not_reconciled"
    """The database may have forgotten what was sent. Reconcile, and then say `reconciled`."""
    NOT_HELD = "not_held"
    """There is no hold to release."""
    OUTCOME_REFUSED = "outcome_refused"
    """The database still refuses a record's outcome, as an added constraint may. Mend that first."""
    STEP_OF_A_RUN = "step_of_a_run"
    """This run is a step of another. Resume the outermost run."""

    # Repairs.
    NO_SUCH_RECORDS = "no_such_records"
    """No record that was named is in a state that allows this."""
    ALREADY_SETTLED = "already_settled"
    """The record already has the state that was asked for. Nothing was changed."""
    MIXED_RECORDS = "mixed_records"
    """`where` fits records in different states. Name them by number, or say which kind is meant."""
    ROUND_UNFINISHED = "round_unfinished"
    """The round has to end before its failures can be re-registered."""
    ROUNDS_USED_UP = "rounds_used_up"
    """The acceptance has had all its rounds. Raise the job's `total_rounds`."""
    ROUND_DUE = "round_due"
    """An automatic round is due for records that this call leaves out. Include them, or wait."""
    OUT_OF_ORDER = "out_of_order"
    """A record's key has gone on without it. `out_of_order` sends it all the same."""


Faults = Sequence[Mapping[str, object]]


class Problem(Exception):
    """A refusal. `errors` lists the faults one by one, each with a `field` or a `line`, and a `message`."""

    status: ClassVar[int]
    code: ProblemCode

    def __init__(
        self,
        detail: str,
        errors: Faults = (),
        *,
        code: ProblemCode | None = None,
        remedies: Sequence[Remedy] = (),
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = errors
        self.code = code or self.code
        self.remedies = remedies
        # Further members of the problem document, which are particular to the code.
        self.extensions: Mapping[str, object] = {}


class Unauthenticated(Problem):
    status, code = 401, ProblemCode.UNAUTHENTICATED


class Forbidden(Problem):
    status, code = 403, ProblemCode.FORBIDDEN


class NotFound(Problem):
    status, code = 404, ProblemCode.NOT_FOUND


class Conflict(Problem):
    """The call is sound, but the present state forbids it. Each such state has a code of its own."""

    status = 409

    def __init__(
        self, code: ProblemCode, detail: str, errors: Faults = (), *, remedies: Sequence[Remedy] = ()
    ) -> None:
        super().__init__(detail, errors, code=code, remedies=remedies)


class NotUnderstood(Conflict):
    def __init__(self, field: str) -> None:
        super().__init__(
            ProblemCode.NEWER_RELEASE,
            f"A newer release of centercut stored this definition, and this process does not understand "
            f"its {field or 'fields'}. Try again when the upgrade is over; after a rollback, save it again.",
        )


class Changed(Problem):
    """What the call would touch has changed since the caller looked."""

    status, code = 412, ProblemCode.CHANGED


class TooLarge(Problem):
    status, code = 413, ProblemCode.TOO_LARGE


class Invalid(Problem):
    status, code = 422, ProblemCode.INVALID

    @classmethod
    def field(cls, name: str, message: str, code: ProblemCode | None = None) -> "Invalid":
        return cls(f"{name}: {message}", [{"field": name, "message": message}], code=code)

    @classmethod
    def from_pydantic(cls, faults: Sequence[Mapping[str, Any]]) -> "Invalid":
        # A value that may have several types is tried as each. That it is not of the others says least.
        in_order = sorted(faults, key=lambda fault: fault["type"].endswith(("_type", "_parsing")))
        errors = [_describe(fault) for fault in in_order[:20]]
        return cls("; ".join(f"{error['field']}: {error['message']}" for error in errors), errors)


class Unavailable(Problem):
    status, code = 503, ProblemCode.UNAVAILABLE


class FieldError(ValueError):
    """For a model's validator that compares fields: names the one at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise FieldError(field, str(error)) from None


def _describe(fault: Mapping[str, Any]) -> dict[str, str]:
    path = list(fault["loc"])
    if path and path[0] in ("body", "query", "path", "header"):
        path.pop(0)
    cause = fault.get("ctx", {}).get("error")
    if fault["type"] == "json_invalid":
        return {"field": "body", "message": f"not valid JSON: {cause}"}
    if isinstance(cause, FieldError):
        path.append(cause.field)
    message = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"]
    return {"field": ".".join(map(str, path)) or "body", "message": message.removeprefix("Value error, ")}
