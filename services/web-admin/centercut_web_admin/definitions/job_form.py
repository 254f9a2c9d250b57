"""The form of a job."""

from centercut_web_admin.definitions.attention_forms import JOB_DEADLINE
from centercut_web_admin.definitions.form import ANY, Field, Form, choice
from centercut_web_admin.definitions.input_forms import JOB_INPUT
from centercut_web_admin.definitions.notations import (
    CODES,
    NUMBER,
    PROSE,
    SWITCH,
    TEXT_OR_OBJECT,
    THREADS_BY_NODE,
)

_WINDOW, _SUBSEQUENT = ("auto_execution", "window"), ("subsequent.when", ANY)
_GOES_ON, _AUTOMATIC = ("on_error", "continue"), ("error_handling", "automatic")

_BASIC = [
    Field("id", "Job ID", hint="Up to 64 letters, digits, _ and -.", required=True),
    Field("name", "Name", required=True),
    Field("lv2", "Application level 2", hint="Your own classification."),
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
    Field("id_field", "Id field", hint="A record's identity: no id is ever sent twice, in any file."),
    Field("processing_service", "Processing service", hint="Only nodes that serve this code get threads."),
    Field("log_level", "Log level", hint="A word such as DEBUG, passed to the online service."),
    Field("exec_param", "Execution parameter", TEXT_OR_OBJECT, "Text or a JSON object, sent as ccExecParam."),
]
_ADVANCED = [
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
    *JOB_DEADLINE,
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
        "Input": JOB_INPUT,
        "Advanced": _ADVANCED,
        "Error reprocessing": _ERRORS,
        "Parallel process": _PARALLEL,
    }
)
