"""How each call to an online service is signed."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from centercut_shared.contracts.addresses import HeaderTemplates, SecretReference
from centercut_shared.contracts.base import Document
from centercut_shared.contracts.problems import FieldError, blaming
from centercut_shared.formats.placeholders import IdempotencyKey, RecordField, Secret, parse

_TIMES = ("timestamp", "timestamp_ms")
AwsName = Annotated[str, Field(pattern=r"^[a-z0-9-]{1,64}$")]


class AwsSigV4(Document):
    region: AwsName = Field(description="The AWS region of the service, such as `eu-west-1`.")
    service: AwsName = Field(description="The name under which the service signs, such as `sqs`.")
    key_id: str = Field(min_length=1, description="The access key's id, or a reference to a secret with it.")
    key: SecretReference = Field(description="A reference to the secret that holds the secret access key.")
    session_token: SecretReference | None = Field(
        default=None, description="A reference to the secret that holds the token of temporary credentials."
    )


class Sign(Document):
    """Either an HMAC in headers of your choice, or AWS Signature Version 4."""

    hmac: Literal["sha1", "sha256", "sha384", "sha512"] | None = Field(
        default=None, description="The hash function of the HMAC."
    )
    key: SecretReference | None = Field(
        default=None, description="A reference to the secret that holds the HMAC's key."
    )
    key_encoding: Literal["text", "base64", "hex"] = Field(
        default="text",
        exclude_if=lambda value: value == "text",
        description="How the secret spells the bytes of the key.",
    )
    over: str = Field(
        default="{body}",
        exclude_if=lambda value: value == "{body}",
        description="The text that is signed. It may use `{body}`, `{method}`, `{path}` (with the query), "
        "`{idempotency_key}`, `{timestamp}` (Unix seconds) and `{timestamp_ms}`.",
    )
    encoding: Literal["hex", "base64"] = Field(
        default="hex", exclude_if=lambda value: value == "hex", description="How the signature is written."
    )
    headers: HeaderTemplates = Field(
        default_factory=dict,
        exclude_if=lambda headers: not headers,
        description="The headers that carry the signature. They may use `{signature}`, `{idempotency_key}`, "
        "`{timestamp}` and `{timestamp_ms}`.",
    )
    aws_sigv4: AwsSigV4 | None = Field(default=None, description="Signs as AWS does, in place of an HMAC.")

    @model_validator(mode="after")
    def _is_one_whole_scheme(self) -> Self:
        if self.aws_sigv4:
            if self.hmac or self.key or self.headers:
                raise FieldError("aws_sigv4", "signs by itself, with no hmac, key or headers")
            return self
        if not self.hmac:
            raise FieldError("hmac", "or aws_sigv4 is required")
        if not self.key:
            raise FieldError("key", "is required with hmac")
        with blaming("over"):
            _check_names(self.over, ("body", "method", "path", *_TIMES))
        with blaming("headers"):
            for template in self.headers.values():
                _check_names(template, ("signature", *_TIMES))
        if not any(RecordField("signature") in parse(template) for template in self.headers.values()):
            raise FieldError("headers", "needs a header that holds {signature}")
        return self

    @property
    def header_names(self) -> set[str]:
        """The headers that it sets, in lower case."""
        if self.aws_sigv4:
            return {"authorization", "x-amz-date", "x-amz-security-token"}
        return {name.lower() for name in self.headers}


def _check_names(template: str, names: Collection[str]) -> None:
    known = [*map(RecordField, names), IdempotencyKey()]
    if not all(isinstance(part, str | Secret) or part in known for part in parse(template)):
        raise ValueError(f"may use only {', '.join(f'{{{name}}}' for name in names)} and {{idempotency_key}}")
