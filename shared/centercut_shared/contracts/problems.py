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
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    METHOD_NOT_ALLOWED = "method_not_allowed"
    INVALID = "invalid"
    TOO_LARGE = "too_large"
    CHANGED = "changed"
    IDEMPOTENCY_KEY_REUSED = "idempotency_key_reused"
    NEWER_RELEASE = "newer_release"
    UNAVAILABLE = "unavailable"
    DATABASE_UNAVAILABLE = "database_unavailable"
    INTERNAL_ERROR = "internal_error"

    # Definitions, tokens and nodes.
    IN_USE = "in_use"
    NAME_TAKEN = "name_taken"
    UNFINISHED = "unfinished"
    NODE_ALIVE = "node_alive"
    NO_NODE = "no_node"
    NOT_DELIVERED = "not_delivered"
    OTHER_PERSON = "other_person"

    # Files.
    UNREADABLE_FILE = "unreadable_file"
    REPEATED_FILE = "repeated_file"
    CHANGED_ROWS = "changed_rows"
    NOT_COMPARABLE = "not_comparable"
    SPOILT_BY_SPREADSHEET = "spoilt_by_spreadsheet"
    UNNAMED_CORRECTIONS = "unnamed_corrections"
    DEFINITIONS_CHANGED = "definitions_changed"
    NOTHING_TO_HAND_OVER = "nothing_to_hand_over"
    UNDO_TAKES_NO_FILE = "undo_takes_no_file"
    PURGED = "purged"
    HAS_DOUBTS = "has_doubts"

    # Approval.
    AWAITING_APPROVAL = "awaiting_approval"
    APPROVAL_NOT_NEEDED = "approval_not_needed"
    TOTALS_DIFFER = "totals_differ"
    DESTINATION_CHANGED = "destination_changed"

    # Executions and runs.
    WRONG_STATUS = "wrong_status"
    CANCELLED = "cancelled"
    NOTHING_TO_START = "nothing_to_start"
    SEVERAL_TO_START = "several_to_start"
    JOB_DISABLED = "job_disabled"
    ALREADY_RUNNING = "already_running"
    EARLIER_UNFINISHED = "earlier_unfinished"
    OUT_OF_HOURS = "out_of_hours"
    NOT_RECONCILED = "not_reconciled"
    NOT_HELD = "not_held"
    OUTCOME_REFUSED = "outcome_refused"
    STEP_OF_A_RUN = "step_of_a_run"

    # Repairs.
    NO_SUCH_RECORDS = "no_such_records"
    ALREADY_SETTLED = "already_settled"
    MIXED_RECORDS = "mixed_records"
    ROUND_UNFINISHED = "round_unfinished"
    ROUNDS_USED_UP = "rounds_used_up"
    ROUND_DUE = "round_due"
    OUT_OF_ORDER = "out_of_order"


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
        errors = [_describe(fault) for fault in faults[:20]]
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
