"""The fields of each kind of definition, as its form shows them. Their hints come from the models."""

from typing import get_args

from pydantic import BaseModel

from centercut_shared.contracts.attention import AttentionKind, NamedNotifier
from centercut_shared.contracts.batch_job import NamedBatchJob
from centercut_shared.contracts.calendar import NamedCalendar
from centercut_shared.contracts.chain import NamedChain, NamedTrigger
from centercut_shared.contracts.job import NamedDto, NamedJob
from centercut_shared.contracts.layout import NamedLayout
from centercut_shared.contracts.online_service import NamedOnlineService
from centercut_shared.contracts.reconciliation import SAYINGS
from centercut_shared.contracts.replies import ReplyRule, ResultRule
from centercut_shared.contracts.schedule import NamedSchedule
from centercut_web_admin.definitions.form import ANY, Field, Form, Rules, choice
from centercut_web_admin.definitions.notations import (
    CODES,
    FIELDS,
    HEADERS,
    JSON,
    LINES,
    MARKS,
    NUMBER,
    NUMBERS,
    PARAMETERS,
    PATH,
    PATHS,
    PROSE,
    STATUSES,
    SWITCH,
    TEXT_OR_OBJECT,
    THREADS_BY_NODE,
    TICKS,
    VALUES,
    VERBATIM,
    WORDS,
    YES_OR_NO,
)
from centercut_web_admin.definitions.rules import MEANINGS
from centercut_web_admin.words import label

_AS_SHOWN = {"": "As the file shows"}
_HAS_DEADLINE = ("deadline.at", ANY)
_WINDOW, _SUBSEQUENT = ("auto_execution", "window"), ("subsequent.when", ANY)
_GOES_ON, _AUTOMATIC = ("on_error", "continue"), ("error_handling", "automatic")

_BASIC = [
    Field("id", "Job ID", required=True),
    Field("name", "Name", required=True),
    Field("lv2", "Department"),
    Field("lv3", "Application level 3"),
    Field("description", "Description", PROSE),
    Field("enabled", "Enabled", SWITCH),
    Field("approval", "Needs approval", SWITCH),
]
_EXECUTION = [
    choice("online_service", "Online service", "online-services", required=True),
    choice("input_dto", "Input DTO", "dtos"),
    choice(
        "division",
        "Division",
        {"parallel": "Parallel, in any order", "sequential": "Sequential within each key"},
    ),
    Field("sequence_key", "Sequence key", when=("division", "sequential"), required=True),
    Field("amount_field", "Amount field"),
    Field("id_field", "Id field", FIELDS),
    choice(
        "id_period",
        "An id or a file may come again",
        {"": "Never", "day": "On another processing date", "month": "In another month"},
    ),
    Field("undoes", "Undoes the job"),
    Field("processing_service", "Processing service"),
    Field("log_level", "Log level"),
    Field("exec_param", "Execution parameter", TEXT_OR_OBJECT),
]
_INPUT = [
    Field("currency", "Currency"),
    choice("input.layout", "Layout", "layouts"),
    Field("input.charset", "Charset"),
    Field("input.columns", "Columns"),
    Field("input.header_line", "Header line", NUMBER),
    choice(
        "input.totals_row",
        "Row of totals",
        {"": "Refuse it", "last": "The last row; check its sum", "none": "None: every row is a record"},
    ),
    choice(
        "input.delimiter", "Delimiter", _AS_SHOWN | {",": "Comma", ";": "Semicolon", "|": "Bar", "tab": "Tab"}
    ),
    choice(
        "input.decimal_separator",
        "Decimal separator",
        _AS_SHOWN | {"point": "Point: 1,234.50", "comma": "Comma: 1.234,50"},
    ),
    choice("input.date_order", "Date order", _AS_SHOWN | {"dmy": "Day first", "mdy": "Month first"}),
    Field("input.sheet", "Sheet"),
    choice("input.hidden_rows", "Hidden rows", {"": "Refuse them", "send": "Send", "leave_out": "Leave out"}),
]
_STATEMENT = [
    Field("statement.match", "Match by", LINES),
    Field("statement.amount", "Amount column"),
    choice(
        "statement.amount_sign",
        "Sign of a posting",
        {"": "Not stated", "positive": "As in the record", "negative": "The opposite"},
    ),
    choice(
        "statement.amount_unit",
        "Unit of amounts",
        {"": "Not stated", "major": "As in the record", "minor": "The minor unit, such as cents"},
    ),
    Field("statement.status", "Status column"),
    *(Field(f"statement.{saying}", f"Values that mean {saying}", LINES) for saying in SAYINGS),
    Field("statement.records_at", "List of rows"),
]
_ADVANCED = [
    Field("retention_days", "Days to keep finished records", NUMBER),
    choice(
        "auto_execution",
        "Automatic execution",
        {"never": "Never", "all_day": "All day", "window": "In a window"},
    ),
    Field("auto_window.time_zone", "Window time zone", when=_WINDOW),
    Field("auto_window.start", "Window opens", when=_WINDOW, required=True),
    Field("auto_window.end", "Window closes", when=_WINDOW, required=True),
    choice("calendar", "Calendar", "calendars"),
    Field("cutoff.at", "Cut-off"),
    Field("cutoff.time_zone", "Cut-off's time zone", when=("cutoff.at", ANY)),
    Field("deadline.at", "Deadline"),
    Field("deadline.time_zone", "Deadline's time zone", when=_HAS_DEADLINE),
    Field("deadline.days", "Deadline's days", WORDS, when=_HAS_DEADLINE),
    choice(
        "subsequent.when",
        "Run a subsequent job",
        {
            "": "Never",
            "always": "After every round",
            "on_completed": "After a round without errors",
            "on_error": "After a round with errors",
            "final": "After the last automatic round",
        },
    ),
    choice("subsequent.batch_job", "Subsequent batch job", "batch-jobs", when=_SUBSEQUENT, required=True),
    Field("subsequent.params", "Subsequent job's parameters", when=_SUBSEQUENT),
]
_ERRORS = [
    choice(
        "on_error", "On an error", {"continue": "Go on with the other records", "stop": "Stop at the first"}
    ),
    Field("total_rounds", "Total rounds", NUMBER),
    Field("max_errors", "Most errors", NUMBER, when=_GOES_ON),
    Field("max_error_percent", "Most errors, in percent", NUMBER, when=_GOES_ON),
    choice("error_handling", "Re-registration", {"manual": "By an operator", "automatic": "Automatic"}),
    Field("reprocess_wait_minutes", "Minutes before the next round", NUMBER, when=_AUTOMATIC),
    Field("retry_at", "Times of the next rounds", LINES, when=_AUTOMATIC),
    Field("reprocess_error_codes", "Error codes to reprocess", CODES, when=_AUTOMATIC),
]
_PARALLEL = [
    Field("threads", "Threads", NUMBER),
    choice("pace", "Pace", {"adaptive": "As fast as the service can spare", "fixed": "Always all threads"}),
    Field("records_per_call", "Records per call", NUMBER),
    Field("max_rate", "Rate limit", NUMBER),
    choice("assignment", "Assignment", {"automatic": "Evenly over the nodes", "manual": "By hand"}),
    Field("node_threads", "Threads by node", THREADS_BY_NODE, when=("assignment", "manual"), required=True),
]

JOB_FORM = Form(
    NamedJob,
    {
        "Basic": _BASIC,
        "Execution": _EXECUTION,
        "Input": _INPUT,
        "Statement": _STATEMENT,
        "Advanced": _ADVANCED,
        "Error reprocessing": _ERRORS,
        "Parallel process": _PARALLEL,
    },
)


def _meanings(rule: type[BaseModel]) -> dict[str, str]:
    return {meaning: MEANINGS[meaning] for meaning in get_args(rule.model_fields["meaning"].annotation)}


_OAUTH2, _ASKS = ("oauth2.token_url", ANY), ("follow_up.url", ANY)
_INQUIRES, _AWS = ("inquiry_url", ANY), ("sign.aws_sigv4.region", ANY)
_METHODS = {method: method for method in ("POST", "PUT", "PATCH", "DELETE", "GET")}
_FORMATS = {"json": "JSON", "form": "Form", "xml": "XML", "text": "Text"}

_REQUEST = [
    Field("code", "Transaction code", required=True),
    Field("lv2", "Department"),
    choice("method", "Method", _METHODS),
    Field("url", "URL", required=True),
    Field("timeout_s", "Time-out in seconds", NUMBER),
    Field("headers", "Headers", HEADERS),
    choice("body_format", "Body format", _FORMATS),
    Field("proxy", "Proxy"),
    Field("body", "Body template", JSON, format_in=("body_format",)),
]
_REPLY = [
    Field("code_field", "Result code", PATH),
    Field("patience_s", "Patience in seconds", NUMBER),
    Field("rejected_statuses", "Rolled-back statuses", NUMBERS),
    Field("busy_statuses", "Busy statuses", NUMBERS),
    Field("success_codes", "Success codes", CODES),
    Field("failure_codes", "Failure codes", CODES),
    Field("capture", "Values to keep", PATHS),
    Rules("replies", "Rules", choices=_meanings(ReplyRule)),
]
_FOLLOW_UP = [
    Field("follow_up.url", "Follow-up URL"),
    choice("follow_up.method", "Follow-up method", {"GET": "GET"} | _METHODS, when=_ASKS),
    Field("follow_up.every_s", "Seconds before the first call", NUMBER, when=_ASKS),
    Field("follow_up.within_s", "Seconds until a result is overdue", NUMBER, when=_ASKS),
    Field("follow_up.headers", "Follow-up headers", HEADERS, when=_ASKS),
    choice("follow_up.body_format", "Follow-up body format", {"": "As the request"} | _FORMATS, when=_ASKS),
    Field(
        "follow_up.body",
        "Follow-up body",
        JSON,
        when=_ASKS,
        format_in=("follow_up.body_format", "body_format"),
    ),
    Rules("follow_up.replies", "Follow-up rules", choices=_meanings(ResultRule), when=_ASKS, required=True),
]
_LOAD = [
    Field("max_in_flight", "Most calls in flight", NUMBER),
    Field("max_rate", "Rate limit", NUMBER),
    Field("health_url", "Health URL"),
]
_DOUBT = [
    Field("idempotent", "Idempotent", SWITCH),
    Field("idempotency_window_s", "Seconds that it remembers a key", NUMBER, when=("idempotent", ANY)),
    Field("inquiry_url", "Inquiry URL"),
    Field("inquiry_found.status", "Proof: status", STATUSES, when=_INQUIRES),
    Field("inquiry_found.field", "Proof: field", when=_INQUIRES),
    Field("inquiry_found.header", "Proof: header", when=_INQUIRES),
    Field("inquiry_found.equals", "Proof: value", VALUES, example="{reference}", when=_INQUIRES),
    Field(
        "inquiry_found.exists",
        "Proof: presence",
        YES_OR_NO,
        choices={"": "Not asked", "yes": "It is there", "no": "It is missing"},
        when=_INQUIRES,
    ),
]
_CREDENTIALS = [
    Field("oauth2.token_url", "OAuth 2 token URL"),
    Field("oauth2.scope", "Scope", when=_OAUTH2),
    Field("oauth2.client_id", "Client ID", when=_OAUTH2, required=True),
    Field("oauth2.client_secret", "Client secret", when=_OAUTH2, required=True),
    choice("oauth2.auth", "Send them", {"basic": "In a Basic header", "body": "In the body"}, when=_OAUTH2),
    Field("oauth2.params", "Further fields", PARAMETERS, when=_OAUTH2),
    Field("tls.ca_file", "CA file"),
    Field("tls.cert_file", "Client certificate file"),
    Field("tls.key_file", "Client key file", when=("tls.cert_file", ANY)),
]
_IN_BATCHES = ("batch.size", ANY)
_BATCHES = [
    Field("batch.size", "Records in a call", NUMBER),
    Field(
        "batch.body",
        "Body of a call",
        JSON,
        example='{"inputs": "{items}"}',
        when=_IN_BATCHES,
        format_in=("body_format",),
    ),
    Field("batch.results", "List of results", when=_IN_BATCHES),
    Field("batch.status", "Status of a result", when=_IN_BATCHES),
    Field("batch.key.field", "Where a result names its record", when=_IN_BATCHES),
    Field("batch.key.equals", "How a result names its record", when=_IN_BATCHES),
    choice(
        "batch.unlisted",
        "A record with no result",
        {"in_doubt": "Is in doubt", "succeeded": "Has succeeded"},
        when=_IN_BATCHES,
    ),
    Field("batch.all_or_nothing", "All or nothing", SWITCH, when=_IN_BATCHES),
    Field("batch.max_bytes", "Most bytes in a call", NUMBER, when=_IN_BATCHES),
]
_HMAC = ("sign.hmac", ANY)
_SIGNATURE = [
    choice(
        "sign.hmac", "HMAC", {"": "None", **{name: name for name in ("sha256", "sha384", "sha512", "sha1")}}
    ),
    Field("sign.key", "Signing key", when=_HMAC, required=True),
    choice("sign.key_encoding", "The key is", {"": "Text", "base64": "Base64", "hex": "Hex"}, when=_HMAC),
    Field("sign.over", "Signed text", VERBATIM, when=_HMAC),
    choice("sign.encoding", "The signature is", {"": "Hex", "base64": "Base64"}, when=_HMAC),
    Field("sign.headers", "Sent as", HEADERS, when=_HMAC, required=True),
    Field("sign.aws_sigv4.region", "AWS region"),
    Field("sign.aws_sigv4.service", "AWS service", when=_AWS, required=True),
    Field("sign.aws_sigv4.key_id", "AWS key ID", when=_AWS, required=True),
    Field("sign.aws_sigv4.key", "AWS key", when=_AWS, required=True),
    Field("sign.aws_sigv4.session_token", "AWS session token", when=_AWS),
]
ONLINE_SERVICE_FORM = Form(
    NamedOnlineService,
    {
        "Request": _REQUEST,
        "Reply": _REPLY,
        "Late results": _FOLLOW_UP,
        "Batches": _BATCHES,
        "Load": _LOAD,
        "Doubt": _DOUBT,
        "Credentials": _CREDENTIALS,
        "Signature": _SIGNATURE,
    },
)


LAYOUT_FORM = Form(
    NamedLayout,
    {
        "Layout": [
            Field("name", "Name", required=True),
            Field("charset", "Charset"),
            choice("unit", "Positions count", {"bytes": "Bytes", "characters": "Characters"}),
            Field("length", "Line length", NUMBER, required=True),
            Field("trimmed", "Trimmed", SWITCH),
            Field("never_trimmed", "Lines that are never trimmed", MARKS),
            Field("lines_per_block", "Lines per block", NUMBER),
            Field(
                "fields",
                "Fields",
                JSON,
                example='[{"name": "amount", "start": 30, "length": 10, "decimals": 2}]',
                required=True,
            ),
        ],
        "Lines": [
            Field("records", "Records", MARKS),
            Field("header", "Header", MARKS),
            Field("skip", "Lines to skip", MARKS),
            Field(
                "batch",
                "Batch header",
                JSON,
                example='{"lines": "5", "fields": [{"name": "due", "start": 70, "length": 6}]}',
            ),
            Field(
                "trailer",
                "Trailer",
                JSON,
                example='{"lines": "T", "counts": [{"start": 2, "length": 7}], '
                '"sums": [{"start": 9, "length": 15, "field": "amount"}]}',
            ),
        ],
    },
)


DTO_FORM = Form(
    NamedDto,
    {
        "DTO": [
            Field("name", "Name", required=True),
            Field("json_schema", "JSON Schema", JSON, required=True),
        ]
    },
)

BATCH_JOB_FORM = Form(
    NamedBatchJob,
    {
        "Basic": [
            Field("id", "ID", required=True),
            Field("lv2", "Department"),
            Field("timeout_s", "Time-out in seconds", NUMBER),
            Field("description", "Description", PROSE),
        ],
        "What it runs": [
            choice(
                "kind", "Kind", {"command": "Script", "http": "HTTP call", "kubernetes": "Kubernetes Job"}
            ),
            Field("program", "Program", when=("kind", "command"), required=True),
            Field("url", "URL", when=("kind", "http"), required=True),
            Field("headers", "Headers", HEADERS, when=("kind", "http")),
            Field("image", "Image", when=("kind", "kubernetes"), required=True),
            Field("command", "Command", LINES, when=("kind", "kubernetes")),
        ],
    },
)

CHAIN_FORM = Form(
    NamedChain,
    {
        "Chain": [
            Field("id", "ID", required=True),
            Field("lv2", "Department"),
            choice("on_failure", "On failure, run", "targets"),
            Field("description", "Description", PROSE),
            Field(
                "steps",
                "Steps",
                JSON,
                example='["batch:extract", {"split": [["job:A"], ["job:B"]]}, "batch:report"]',
                required=True,
            ),
        ]
    },
)

TRIGGER_FORM = Form(
    NamedTrigger,
    {
        "Trigger": [
            choice("target", "Start", "targets", required=True),
            Field("after", "After each of these has succeeded", TICKS, choices="targets", required=True),
        ]
    },
)


CALENDAR_FORM = Form(
    NamedCalendar,
    {
        "Calendar": [
            Field("name", "Name", required=True),
            Field("holidays", "Holidays"),
            Field("weekend", "Weekend", WORDS, example="fri, sat"),
            Field("time_zone", "Time zone"),
            Field("closed", "Also closed", LINES, example="2026-12-24"),
            Field("open", "Open all the same", LINES, example="2026-12-26"),
            Field("description", "Description", PROSE),
        ]
    },
)

SCHEDULE_FORM = Form(
    NamedSchedule,
    {
        "Schedule": [
            Field("name", "Name", required=True),
            choice("target", "Start", "targets", required=True),
            Field("cron", "Times", example="0 2 * * *", required=True),
            Field("time_zone", "Time zone"),
            choice("calendar", "Calendar", "calendars"),
            choice(
                "when_closed",
                "On a closed day",
                {
                    "skip": "Leave it out",
                    "before": "Run the open day before",
                    "after": "Run the open day after",
                },
                when=("calendar", ANY),
            ),
            Field("catch_up_s", "Seconds that it may start late", NUMBER),
            Field("params", "Parameters", PARAMETERS),
            Field("enabled", "Enabled", SWITCH),
            Field("lv2", "Department"),
            Field("description", "Description", PROSE),
        ]
    },
)

NOTIFIER_FORM = Form(
    NamedNotifier,
    {
        "Notifier": [
            Field("name", "Name", required=True),
            Field("url", "URL", required=True),
            Field("kinds", "Kinds", TICKS, choices={kind: label(kind) for kind in sorted(AttentionKind)}),
            Field("jobs", "Jobs", WORDS),
        ]
    },
)
