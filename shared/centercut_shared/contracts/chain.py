"""What can be run (a center-cut job, a batch job or a chain), and the definitions of chains and triggers."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from centercut_shared.contracts.access import Department
from centercut_shared.contracts.base import CODE, JOB_ID, Code, Count, Document
from centercut_shared.contracts.job import parse_params
from centercut_shared.contracts.online_service import Seconds
from centercut_shared.contracts.problems import FieldError

MAX_PARAMS = 100
MAX_PARAM_LENGTH = 8192

TargetKind = Literal["job", "batch", "chain"]

_TARGET = re.compile(f"job:{JOB_ID}|(batch|chain):{CODE}")
# A name that began with a dash would reach a script as an option.
_PARAM_NAME = re.compile(r"\w[\w.-]{0,127}")


class TargetName(NamedTuple):
    kind: TargetKind
    name: str

    @classmethod
    def of(cls, target: str) -> Self:
        kind, _, name = target.partition(":")
        return cls(cast(TargetKind, kind), name)

    def __str__(self) -> str:
        return f"{'batch job' if self.kind == 'batch' else self.kind} {self.name}"


def _check_target(target: str) -> str:
    if not _TARGET.fullmatch(target):
        raise ValueError(f"{target[:140]!r} is not of the form job:ID, batch:ID or chain:ID")
    return target


def _as_text_mapping(params: object) -> object:
    if isinstance(params, str):
        return parse_params(params)
    if isinstance(params, dict):
        return {name: json.dumps(v) if isinstance(v, bool) else v for name, v in params.items()}
    return {} if params is None else params


def _check_params(params: dict[str, str]) -> dict[str, str]:
    for name, value in params.items():
        if not _PARAM_NAME.fullmatch(name):
            raise ValueError(f"{name[:140]!r} is no parameter name: use letters, digits, '_', '.' and '-'")
        if len(value) > MAX_PARAM_LENGTH:
            raise ValueError(f"{name} is longer than {MAX_PARAM_LENGTH} characters")
    return params


Target = Annotated[str, AfterValidator(_check_target)]
Params = Annotated[
    dict[str, str],
    Field(max_length=MAX_PARAMS, description="An object, or the text `a=1;b=2`."),
    BeforeValidator(_as_text_mapping, json_schema_input_type=dict[str, str | bool] | str),
    AfterValidator(_check_params),
]


MAX_SPLIT_DEPTH = 16
MAX_CHAIN_DEPTH = 8
# In a chain and the chains inside it together.
MAX_STEPS = 1000
MAX_UPSTREAMS = 100

_OPTIONS_OF_RUN = ("params", "timeout_s", "allow_errors", "allow_empty", "acceptances", "source")


class Step(Document):
    """Either `run` with its options, or `split`. The text `"batch:x"` is short for `{"run": "batch:x"}`."""

    run: Target | None = Field(
        default=None, description="The target to run: `job:ID`, `batch:ID` or `chain:ID`."
    )
    params: Params = Field(default_factory=dict)
    timeout_s: Seconds | None = Field(
        default=None,
        description="The step fails after this many seconds, waiting included. Its script is ended, or "
        "its execution is stopped.",
    )
    allow_errors: bool = Field(
        default=False,
        description="The chain goes on although records failed, or a batch job reported an error. A "
        "time-out or an unknown outcome is never allowed.",
    )
    allow_empty: bool = Field(default=False, description="A job that has no file waiting is skipped.")
    acceptances: Literal["all"] | Count | None = Field(
        default=None,
        description="Which of a job's waiting acceptances the step takes: `all`, in the order of their "
        "numbers, or the one with this number. By default exactly one must be waiting.",
    )
    source: Target | None = Field(
        default=None,
        alias="from",
        description="The job's input is the succeeded and accepted records of this other job: those of an "
        "earlier step, or else of the run's processing date, or else of its newest acceptance. A number in "
        "`acceptances` then names an acceptance of that other job.",
    )
    split: list[Annotated[list["Step"], Field(min_length=1)]] | None = Field(
        default=None,
        min_length=1,
        description="Branches that begin together, each a list of steps. The next step begins when all "
        "have succeeded.",
    )
    name: str | None = Field(default=None, min_length=1, max_length=200, description="A label for people.")

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, step: object) -> object:
        return {"run": step} if isinstance(step, str) else step

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        """Tells editors and OpenAPI of the short form."""
        schema = handler(core_schema)
        handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
        return schema

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.run is None) == (self.split is None):
            raise ValueError("must have either run or split")
        for option in _OPTIONS_OF_RUN:
            if self.split and getattr(self, option):
                raise FieldError(option, "applies to a step that runs a target, not to a split")
        for option in ("allow_empty", "acceptances"):
            if getattr(self, option) and self.run and TargetName.of(self.run).kind != "job":
                raise FieldError(option, "applies only to a center-cut job")
        if self.source and self.run:
            kinds = {TargetName.of(self.source).kind, TargetName.of(self.run).kind}
            if kinds != {"job"} or self.source == self.run:
                raise FieldError("from", "must name another center-cut job, in a step that runs one")
        return self

    @model_serializer
    def _to_shortest_form(self) -> str | dict[str, Any]:
        fields = {"from" if name == "source" else name: value for name, value in self if value}
        return self.run if self.run and len(fields) == 1 else fields

    def branches(self, path: str) -> list[tuple[str, list["Step"]]]:
        return [(f"{path}.{number}", steps) for number, steps in enumerate(self.split or [], 1)]


def numbered(steps: list[Step], branch: str | None = None) -> list[tuple[str, Step]]:
    """Each step with its path. `2.3.1` is the first step of the third branch of the second step."""
    return [(f"{branch}.{number}" if branch else str(number), step) for number, step in enumerate(steps, 1)]


def walk(steps: list[Step], branch: str | None = None) -> Iterator[tuple[str, Step]]:
    """Every step and split in written order, with its path."""
    for path, step in numbered(steps, branch):
        yield path, step
        for branch_path, branch_steps in step.branches(path):
            yield from walk(branch_steps, branch_path)


def steps_after(steps: list[Step], path: str, branch: str | None = None) -> Iterator[tuple[str, Step]]:
    """The steps and splits that cannot begin until the one at `path` has passed."""
    is_later = False
    for own, step in numbered(steps, branch):
        if is_later:
            yield own, step
        for branch_path, branch_steps in step.branches(own):
            yield from (
                walk(branch_steps, branch_path) if is_later else steps_after(branch_steps, path, branch_path)
            )
        is_later = is_later or f"{path}.".startswith(f"{own}.")


class Chain(Document):
    description: str = Field(default="", max_length=4000, description="Free text for people.")
    lv2: Department = None
    steps: list[Step] = Field(
        min_length=1,
        max_length=MAX_STEPS,
        description="The steps, in order. A chain has at most 1,000, with those of the chains inside it.",
    )
    on_failure: Target | None = Field(
        default=None,
        description="A target to run once after a step has failed. It does not run after a cancel.",
    )

    @field_validator("steps")
    @classmethod
    def _is_not_too_deep(cls, steps: list[Step]) -> list[Step]:
        if any(path.count(".") > 2 * MAX_SPLIT_DEPTH for path, _ in walk(steps)):
            raise ValueError(f"splits are nested more than {MAX_SPLIT_DEPTH} deep")
        return steps

    def sources(self) -> list[tuple[str, str]]:
        """Every job whose results a step takes, as (where, target)."""
        return [(f"step {path}", step.source) for path, step in walk(self.steps) if step.source]

    def members(self) -> list[tuple[str, str]]:
        """Every use of a target, as (where, target)."""
        uses = [(f"step {path}", step.run) for path, step in walk(self.steps) if step.run]
        return [*uses, ("on_failure", self.on_failure)] if self.on_failure else uses


class Trigger(Document):
    after: list[Target] = Field(
        min_length=1,
        max_length=MAX_UPSTREAMS,
        description="The targets that must each have succeeded since it last started.",
    )

    @field_validator("after")
    @classmethod
    def _names_each_once(cls, after: list[str]) -> list[str]:
        return list(dict.fromkeys(after))


class NamedChain(Chain):
    """Jobs, batch jobs and other chains that run one after another, or side by side."""

    id: Code | None = Field(
        default=None,
        description="Its name: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )


class NamedTrigger(Trigger):
    """Starts a target when others have succeeded."""

    target: Target | None = Field(default=None, description="What it starts. In YAML, this is the key.")
