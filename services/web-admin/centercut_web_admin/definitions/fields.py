"""The fields of each kind of definition, as its form shows them."""

from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.reconciliation import SAYINGS
from centercut_web_admin.definitions.form import (
    ANY,
    CODES,
    FIELDS,
    HEADERS,
    JSON,
    LINES,
    NUMBER,
    NUMBERS,
    PARAMETERS,
    PATHS,
    PROSE,
    SWITCH,
    TEXT_OR_OBJECT,
    THREADS_BY_NODE,
    TICKS,
    VERBATIM,
    WORDS,
    Field,
    Form,
    choice,
)

_NAME_HINT = "Letters, digits, and _ . -"
_ZONE_HINT = "Such as Europe/London. Empty: the calendar's, or the server's."
_AS_SHOWN = {"": "As the file shows"}
_HAS_DEADLINE = ("deadline.at", ANY)
_WINDOW, _SUBSEQUENT = ("auto_execution", "window"), ("subsequent.when", ANY)
_GOES_ON, _AUTOMATIC = ("on_error", "continue"), ("error_handling", "automatic")

_BASIC = [
    Field("id", "Job ID", hint="Up to 64 letters, digits, _ and -", required=True),
    Field("name", "Name", required=True),
    Field("lv2", "Application level 2", hint="The department. A token may be limited to it."),
    Field("lv3", "Application level 3"),
    Field("description", "Description", PROSE),
    Field("enabled", "Enabled", SWITCH, "Nothing starts a disabled job. It still takes input."),
    Field("approval", "Needs approval", SWITCH, "No file starts until a second person has approved it."),
]
_EXECUTION = [
    choice(
        "online_service",
        "Online service",
        "online-services",
        hint="Called once for each record.",
        required=True,
    ),
    choice("input_dto", "Input DTO", "dtos", hint="Types and checks the records at registration."),
    choice(
        "division",
        "Division",
        {"parallel": "Parallel, in any order", "sequential": "Sequential within each key"},
    ),
    Field(
        "sequence_key",
        "Sequence key",
        hint="Records with the same value in this field go one at a time, in file order.",
        when=("division", "sequential"),
        required=True,
    ),
    Field("amount_field", "Amount field", hint="Summed exactly, for each record state."),
    Field(
        "id_field",
        "Id field",
        FIELDS,
        "A record's identity, with commas between several fields. No id is sent twice. "
        "The preview of a job's first file proposes some.",
    ),
    choice(
        "id_period",
        "An id or a file may come again",
        {"": "Never", "day": "On another processing date", "month": "In another month"},
    ),
    Field("undoes", "Undoes the job", hint="Its input comes from there. Each success returns the original."),
    Field("processing_service", "Processing service", hint="Only nodes that serve this code get threads."),
    Field("log_level", "Log level", hint="A word such as DEBUG, passed to the online service."),
    Field("exec_param", "Execution parameter", TEXT_OR_OBJECT, "Text or a JSON object, sent as ccExecParam."),
]
_INPUT = [
    Field("currency", "Currency", hint="Such as EUR. An amount with more decimals than it has is refused."),
    choice("input.layout", "Layout", "layouts", hint="For fixed-width files."),
    Field("input.charset", "Charset", hint="Such as cp949. Empty: UTF-8."),
    Field("input.columns", "Columns", hint="The field names of a table with no header: a,b,c."),
    Field("input.header_line", "Header line", NUMBER, "The line with the field names."),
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
    Field("input.sheet", "Sheet", hint="Of a workbook, by name."),
    choice("input.hidden_rows", "Hidden rows", {"": "Refuse them", "send": "Send", "leave_out": "Leave out"}),
]
_STATEMENT = [
    Field("statement.match", "Match by", LINES, "FIELD, FIELD=COLUMN or FIELD~COLUMN, one a line."),
    Field("statement.amount", "Amount column", hint="Empty: the one that is named like the amount field."),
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
    Field("statement.status", "Status column", hint="It says what became of each payment."),
    *(Field(f"statement.{saying}", f"Values that mean {saying}", LINES, "One a line.") for saying in SAYINGS),
    Field("statement.records_at", "List of rows", hint="In a JSON statement, such as /data."),
]
_ADVANCED = [
    Field("retention_days", "Days to keep finished records", NUMBER, "Empty: as the installation does."),
    choice(
        "auto_execution",
        "Automatic execution",
        {"never": "Never", "all_day": "All day", "window": "In a window"},
    ),
    Field(
        "auto_window.time_zone",
        "Window time zone",
        hint="Such as Asia/Seoul. Empty: the server's.",
        when=_WINDOW,
    ),
    Field("auto_window.start", "Window opens", hint="HH:MM", when=_WINDOW, required=True),
    Field(
        "auto_window.end", "Window closes", hint="HH:MM. It may cross midnight.", when=_WINDOW, required=True
    ),
    choice("calendar", "Calendar", "calendars", hint="Nothing is sent on its closed days."),
    Field("cutoff.at", "Cut-off", hint="HH:MM. From then on, nothing is sent until the next open day."),
    Field("cutoff.time_zone", "Cut-off's time zone", hint=_ZONE_HINT, when=("cutoff.at", ANY)),
    Field("deadline.at", "Deadline", hint="HH:MM. A missing file or unfinished work then needs a person."),
    Field(
        "deadline.time_zone",
        "Deadline's time zone",
        hint="Such as Asia/Seoul. Empty: the server's.",
        when=_HAS_DEADLINE,
    ),
    Field(
        "deadline.days",
        "Deadline's days",
        WORDS,
        "Such as mon, tue, wed. Empty: every day.",
        when=_HAS_DEADLINE,
    ),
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
    Field("subsequent.params", "Subsequent job's parameters", hint="a=1;b=2", when=_SUBSEQUENT),
]
_ERRORS = [
    choice(
        "on_error", "On an error", {"continue": "Go on with the other records", "stop": "Stop at the first"}
    ),
    Field(
        "total_rounds", "Total rounds", NUMBER, "3 means the first run and up to two more for its failures."
    ),
    Field(
        "max_errors", "Most errors", NUMBER, "Stops when more records than this have failed.", when=_GOES_ON
    ),
    Field("max_error_percent", "Most errors, in percent", NUMBER, "Of the round's records.", when=_GOES_ON),
    choice("error_handling", "Re-registration", {"manual": "By an operator", "automatic": "Automatic"}),
    Field("reprocess_wait_minutes", "Minutes before the next round", NUMBER, when=_AUTOMATIC),
    Field(
        "retry_at",
        "Times of the next rounds",
        LINES,
        "In place of the minutes. One a line: 14:00 for the same day, +1 09:00 for the next open day.",
        when=_AUTOMATIC,
    ),
    Field(
        "reprocess_error_codes",
        "Error codes to reprocess",
        CODES,
        "Such as E1, E2. Empty: all.",
        when=_AUTOMATIC,
    ),
]
_PARALLEL = [
    Field("threads", "Threads", NUMBER, "The most calls in flight, over all nodes."),
    choice("pace", "Pace", {"adaptive": "As fast as the service can spare", "fixed": "Always all threads"}),
    Field(
        "records_per_call", "Records per call", NUMBER, "The most that a thread hands to its node at once."
    ),
    Field("max_rate", "Rate limit", NUMBER, "Calls a second, over all nodes. Empty: no limit."),
    choice("assignment", "Assignment", {"automatic": "Evenly over the nodes", "manual": "By hand"}),
    Field(
        "node_threads",
        "Threads by node",
        THREADS_BY_NODE,
        "One node a line, such as node-0: 4. They must add up to the threads.",
        when=("assignment", "manual"),
        required=True,
    ),
]

JOB_FORM = Form(
    {
        "Basic": _BASIC,
        "Execution": _EXECUTION,
        "Input": _INPUT,
        "Statement": _STATEMENT,
        "Advanced": _ADVANCED,
        "Error reprocessing": _ERRORS,
        "Parallel process": _PARALLEL,
    }
)


_OAUTH2 = ("oauth2.token_url", ANY)

_REQUEST = [
    Field("code", "Transaction code", hint=_NAME_HINT, required=True),
    Field("lv2", "Department", hint="The lv2 of the jobs and tokens that it belongs with. Empty: none."),
    choice("method", "Method", {method: method for method in ("POST", "PUT", "PATCH", "DELETE", "GET")}),
    Field("url", "URL", hint="A {field} in the path or query takes that field of the record.", required=True),
    Field("timeout_s", "Time-out in seconds", NUMBER, "A call that takes longer leaves its record in doubt."),
    Field(
        "headers", "Headers", HEADERS, "Name: value, one a line. Write a secret as ${CENTERCUT_SECRET_NAME}."
    ),
    choice("body_format", "Body format", {"json": "JSON", "form": "Form", "xml": "XML", "text": "Text"}),
    Field("proxy", "Proxy", hint="http://host:port. Empty: straight to the service."),
    Field(
        "body",
        "Body template",
        JSON,
        "{field} takes that value; {{ and }} are braces. For a form, a flat JSON object. Empty: the record.",
        verbatim_when=("body_format", ("xml", "text")),
    ),
]
_REPLY = [
    Field("code_field", "Result code", hint="A JSON pointer into the reply, such as /result/code."),
    Field("patience_s", "Patience in seconds", NUMBER, "How long to wait for a service that takes no calls."),
    Field(
        "rejected_statuses",
        "Rolled-back statuses",
        NUMBERS,
        "Beyond 4xx. They must prove that nothing was applied.",
    ),
    Field(
        "busy_statuses", "Busy statuses", NUMBERS, "Beyond 429. The record is sent again, so the same holds."
    ),
    Field(
        "success_codes",
        "Success codes",
        CODES,
        "Such as OK, 0000; for a service that answers 200 to failures too.",
    ),
    Field("failure_codes", "Failure codes", CODES, "With these, a 2xx booked nothing. * means all others."),
    Field("capture", "Values to keep", PATHS, "name: /path, one a line, such as the transaction's id."),
    Field(
        "replies",
        "Rules",
        JSON,
        'The first that matches decides: [{"status": 200, "field": "/errors", "is": "failed"}].',
    ),
    Field(
        "follow_up",
        "Follow-up",
        JSON,
        'How to ask for the result of an accepted record: {"url": "https://pay.example/{captured:id}", '
        '"replies": [{"field": "/status", "equals": "paid", "is": "succeeded"}]}.',
    ),
]
_LOAD = [
    Field("max_in_flight", "Most calls in flight", NUMBER, "Over all jobs. Empty: no limit."),
    Field("max_rate", "Rate limit", NUMBER, "Calls a second, over all jobs. Empty: no limit."),
    Field("health_url", "Health URL", hint="A GET that answers 2xx when the service is back after trouble."),
]
_DOUBT = [
    Field(
        "idempotent", "Idempotent", SWITCH, "It ignores a repeated Idempotency-Key, so a doubt may be resent."
    ),
    Field("idempotency_window_s", "Seconds that it remembers a key", NUMBER, when=("idempotent", ANY)),
    Field("inquiry_url", "Inquiry URL", hint="A GET that answers 200 only for a record that was applied."),
    Field(
        "inquiry_found",
        "The answer that proves it",
        JSON,
        'Such as {"field": "/results/0/reference", "equals": "{reference}"}.',
        when=("inquiry_url", ANY),
    ),
]
_CREDENTIALS = [
    Field("oauth2.token_url", "OAuth 2 token URL", hint="For client credentials."),
    Field("oauth2.scope", "Scope", when=_OAUTH2),
    Field("oauth2.client_id", "Client ID", when=_OAUTH2, required=True),
    Field(
        "oauth2.client_secret", "Client secret", hint="${CENTERCUT_SECRET_NAME}", when=_OAUTH2, required=True
    ),
    choice("oauth2.auth", "Send them", {"basic": "In a Basic header", "body": "In the body"}, when=_OAUTH2),
    Field("oauth2.params", "Further fields", PARAMETERS, "name: value, one a line.", when=_OAUTH2),
    Field("tls.ca_file", "CA file", hint="A path on the nodes, to trust a private authority."),
    Field("tls.cert_file", "Client certificate file"),
    Field("tls.key_file", "Client key file", when=("tls.cert_file", ANY)),
]
_IN_BATCHES = ("batch.size", ANY)
_BATCHES = [
    Field(
        "batch.size",
        "Records in a call",
        NUMBER,
        "Empty: one. Otherwise the body template is that of one item.",
    ),
    Field(
        "batch.body",
        "Body of a call",
        JSON,
        'Such as {"inputs": "{items}"}. Empty: the bare list.',
        when=_IN_BATCHES,
        verbatim_when=("body_format", ("xml",)),
    ),
    Field("batch.results", "List of results", hint="Such as /responses. Empty: the reply.", when=_IN_BATCHES),
    Field(
        "batch.status", "Status of a result", hint="Such as /status, if each has its own.", when=_IN_BATCHES
    ),
    Field(
        "batch.key",
        "How a result names its record",
        JSON,
        'Such as {"field": "/reference", "equals": "{reference}"}. Empty: by position.',
        when=_IN_BATCHES,
    ),
    choice(
        "batch.unlisted",
        "A record with no result",
        {"in_doubt": "Is in doubt", "succeeded": "Has succeeded"},
        when=_IN_BATCHES,
    ),
    Field(
        "batch.all_or_nothing",
        "All or nothing",
        SWITCH,
        "A refused call applied no record.",
        when=_IN_BATCHES,
    ),
    Field("batch.max_bytes", "Most bytes in a call", NUMBER, when=_IN_BATCHES),
]
_HMAC = ("sign.hmac", ANY)
_SIGNATURE = [
    choice(
        "sign.hmac", "HMAC", {"": "None", **{name: name for name in ("sha256", "sha384", "sha512", "sha1")}}
    ),
    Field("sign.key", "Signing key", hint="${CENTERCUT_SECRET_NAME}", when=_HMAC, required=True),
    choice("sign.key_encoding", "The key is", {"": "Text", "base64": "Base64", "hex": "Hex"}, when=_HMAC),
    Field("sign.over", "Signed text", VERBATIM, "Such as {timestamp}.{body}. Empty: the body.", when=_HMAC),
    choice("sign.encoding", "The signature is", {"": "Hex", "base64": "Base64"}, when=_HMAC),
    Field("sign.headers", "Sent as", HEADERS, "Such as X-Signature: {signature}.", when=_HMAC, required=True),
    Field("sign.aws_sigv4", "AWS signature", JSON, "In place of an HMAC: region, service, key_id and key."),
]
ONLINE_SERVICE_FORM = Form(
    {
        "Request": _REQUEST,
        "Reply": _REPLY,
        "Batches": _BATCHES,
        "Load": _LOAD,
        "Doubt": _DOUBT,
        "Credentials": _CREDENTIALS,
        "Signature": _SIGNATURE,
    }
)


_MARKS = "How such lines start, one a line, with ? for any character."

LAYOUT_FORM = Form(
    {
        "Layout": [
            Field("name", "Name", hint=_NAME_HINT, required=True),
            Field("charset", "Charset", hint="Such as cp949. Empty: UTF-8."),
            choice("unit", "Positions count", {"bytes": "Bytes", "characters": "Characters"}),
            Field("length", "Line length", NUMBER, "Without the line end.", required=True),
            Field("trimmed", "Trimmed", SWITCH, "Lines may lack their last spaces."),
            Field("never_trimmed", "Lines that are never trimmed", LINES, _MARKS),
            Field("lines_per_block", "Lines per block", NUMBER, "The number of lines is a multiple of this."),
            Field(
                "fields",
                "Fields",
                JSON,
                'Such as [{"name": "amount", "start": 30, "length": 10, "decimals": 2}].',
                required=True,
            ),
        ],
        "Lines": [
            Field("records", "Records", LINES, f"{_MARKS} Empty: all that are nothing else."),
            Field("header", "Header", LINES, f"{_MARKS} The file must start with one."),
            Field("skip", "Lines to skip", LINES, _MARKS),
            Field(
                "batch",
                "Batch header",
                JSON,
                'Such as {"lines": "5", "fields": [{"name": "due", "start": 70, "length": 6}]}.',
            ),
            Field(
                "trailer",
                "Trailer",
                JSON,
                'Such as {"lines": "T", "counts": [{"start": 2, "length": 7}], '
                '"sums": [{"start": 9, "length": 15, "field": "amount"}]}.',
            ),
        ],
    }
)


DTO_FORM = Form(
    {
        "DTO": [
            Field("name", "Name", hint="Such as com.bank.DebitIn.", required=True),
            Field("json_schema", "JSON Schema", JSON, "It describes one record.", required=True),
        ]
    }
)

BATCH_JOB_FORM = Form(
    {
        "Basic": [
            Field("id", "ID", hint=_NAME_HINT, required=True),
            Field(
                "lv2", "Department", hint="The lv2 of the jobs and tokens that it belongs with. Empty: none."
            ),
            Field("timeout_s", "Time-out in seconds", NUMBER),
            Field("description", "Description", PROSE),
        ],
        "What it runs": [
            choice(
                "kind", "Editor", {"command": "Script", "http": "HTTP call", "kubernetes": "Kubernetes Job"}
            ),
            Field(
                "program",
                "Program",
                hint="A path in the scripts folder.",
                when=("kind", "command"),
                required=True,
            ),
            Field("url", "URL", hint="Gets the parameters in a POST.", when=("kind", "http"), required=True),
            Field(
                "headers",
                "Headers",
                HEADERS,
                "Write a secret as ${CENTERCUT_SECRET_NAME}.",
                when=("kind", "http"),
            ),
            Field("image", "Image", when=("kind", "kubernetes"), required=True),
            Field("command", "Command", LINES, "One argument a line.", when=("kind", "kubernetes")),
        ],
    }
)

_STEPS = 'A JSON list, such as ["batch:extract", {"split": [["job:A"], ["job:B"]]}, "batch:report"].'
CHAIN_FORM = Form(
    {
        "Chain": [
            Field("id", "ID", hint=_NAME_HINT, required=True),
            Field(
                "lv2", "Department", hint="The lv2 of the jobs and tokens that it belongs with. Empty: none."
            ),
            choice("on_failure", "On failure, run", "targets"),
            Field("description", "Description", PROSE),
            Field("steps", "Steps", JSON, _STEPS, required=True),
        ]
    }
)

TRIGGER_FORM = Form(
    {
        "Trigger": [
            choice("target", "Start", "targets", required=True),
            Field("after", "After each of these has succeeded", TICKS, choices="targets", required=True),
        ]
    }
)


CALENDAR_FORM = Form(
    {
        "Calendar": [
            Field("name", "Name", hint=_NAME_HINT, required=True),
            Field("holidays", "Holidays", hint="Of a country, region or market: KR, GB-ENG, XECB."),
            Field("weekend", "Weekend", WORDS, "Such as fri, sat. Empty: the usual one there."),
            Field("time_zone", "Time zone", hint="Such as Europe/London. Empty: the server's."),
            Field("closed", "Also closed", LINES, "YYYY-MM-DD, one a line."),
            Field("open", "Open all the same", LINES, "YYYY-MM-DD, one a line."),
            Field("description", "Description", PROSE),
        ]
    }
)

SCHEDULE_FORM = Form(
    {
        "Schedule": [
            Field("name", "Name", hint=_NAME_HINT, required=True),
            choice("target", "Start", "targets", required=True),
            Field("cron", "Times", hint="As in cron: 0 2 * * * is 02:00 on every day.", required=True),
            Field("time_zone", "Time zone", hint=_ZONE_HINT),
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
            Field(
                "catch_up_s", "Seconds that it may start late", NUMBER, "An older time is listed as missed."
            ),
            Field("params", "Parameters", PARAMETERS, "name: value, one a line."),
            Field("enabled", "Enabled", SWITCH),
            Field("lv2", "Application level 2"),
            Field("description", "Description", PROSE),
        ]
    }
)

NOTIFIER_FORM = Form(
    {
        "Notifier": [
            Field("name", "Name", hint=_NAME_HINT, required=True),
            Field(
                "url",
                "URL",
                hint="A webhook, an Apprise URL such as mailto://…, or ${CENTERCUT_SECRET_NAME}.",
                required=True,
            ),
            Field(
                "kinds",
                "Kinds",
                WORDS,
                f"Of {', '.join(AttentionKind)}. Empty: all but the last.",
            ),
            Field("jobs", "Jobs", WORDS, "Their IDs. Empty: all, and what belongs to no job."),
        ]
    }
)
