"""The definition of a batch job: a script, an HTTP call or a Kubernetes Job."""

from pathlib import PurePosixPath
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from centercut_shared.contracts.access import Department
from centercut_shared.contracts.addresses import Headers, Url
from centercut_shared.contracts.base import Code, Document
from centercut_shared.contracts.online_service import Seconds
from centercut_shared.contracts.problems import FieldError

# The fields that belong to each kind. The first is required.
_FIELDS = {"command": ("program",), "http": ("url", "headers"), "kubernetes": ("image", "command")}


class BatchJob(Document):
    kind: Literal["command", "http", "kubernetes"] = Field(
        description="Whether it is a script (`command`), an `http` call or a `kubernetes` Job."
    )
    description: str = Field(default="", max_length=4000, description="Free text for people.")
    lv2: Department = None
    timeout_s: Seconds = Field(
        default=3600, description="It is ended and fails this many seconds after its launch."
    )
    program: str | None = Field(
        default=None,
        min_length=1,
        max_length=1024,
        description="For a script: its path within the scripts folder.",
    )
    url: Url | None = Field(
        default=None,
        description="For an HTTP call: where the POST goes. It may hold a `${CENTERCUT_SECRET_NAME}`.",
    )
    headers: Headers | None = Field(
        default=None,
        description="For an HTTP call: further headers. Write a credential as `${CENTERCUT_SECRET_NAME}`.",
    )
    image: str | None = Field(
        default=None, pattern=r"^\S{1,512}$", description="For a Kubernetes Job: the container's image."
    )
    command: list[str] | None = Field(
        default=None,
        min_length=1,
        description="For a Kubernetes Job: the container's command, in place of the image's own.",
    )

    @field_validator("program")
    @classmethod
    def _stays_in_its_folder(cls, program: str | None) -> str | None:
        """Symbolic links are checked at the launch, where the folder is."""
        path = PurePosixPath(program or "")
        if path.is_absolute() or ".." in path.parts:
            raise ValueError("must be a path inside the scripts folder, with no leading / and no ..")
        return program

    @model_validator(mode="after")
    def _has_the_fields_of_its_kind(self) -> Self:
        required = _FIELDS[self.kind][0]
        if getattr(self, required) is None:
            raise FieldError(required, f"is required when kind is {self.kind}")
        for kind, fields in _FIELDS.items():
            for field in fields:
                if kind != self.kind and getattr(self, field) is not None:
                    raise FieldError(field, f"applies only when kind is {kind}")
        return self


class NamedBatchJob(BatchJob):
    """A script, an HTTP call or a Kubernetes Job that centercut starts."""

    id: Code | None = Field(
        default=None,
        description="Its name: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )
