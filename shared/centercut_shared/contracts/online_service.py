"""The definition of an online service."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from centercut_shared.contracts.access import Department
from centercut_shared.contracts.addresses import HeaderTemplates, ProxyUrl, SecretReference, Url, UrlTemplate
from centercut_shared.contracts.base import STORED, Code, Count, Document
from centercut_shared.contracts.batching import Batch
from centercut_shared.contracts.job import Rate
from centercut_shared.contracts.problems import FieldError, blaming
from centercut_shared.contracts.replies import Conditions, Pointer, ReplyRule, ResultRule
from centercut_shared.contracts.signing import Sign
from centercut_shared.formats.exact_json import ExactJson
from centercut_shared.formats.placeholders import (
    SECRET,
    JobValue,
    Placeholder,
    RecordField,
    check_formats,
    fields_in,
    parse,
    placeholders_in,
    strings_in,
)
from centercut_shared.formats.value_formats import MINOR

# Stored with each service, so that a release never sends under templates that it would misread. Without any,
# 0.2.0 would send placeholders as text; it refuses 3, which has formats and the job's values.
_SYNTAX, _PLAIN_SYNTAX, _SYNTAX_WITH_FORMATS = "template_syntax", 2, 3

BodyFormat = Literal["json", "form", "xml", "text"]

CONTENT_TYPES: dict[BodyFormat, str] = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "xml": "text/xml; charset=utf-8",
    "text": "text/plain; charset=utf-8",
}
_OTHER_ENCODING = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["'](?!utf-8["'])""", re.IGNORECASE)
_SOAP_1_2 = re.compile(
    r"""<(?:([\w.-]+):)?Envelope\s[^>]*?xmlns(?(1):\1)\s*=\s*["']http://www\.w3\.org/2003/05/soap-envelope["']"""
)
_MARKER = "\U0010fffd"


def check_body(body: object, body_format: BodyFormat) -> None:
    for template in strings_in(body):
        parse(template)
    if body_format == "form" and body is not None:
        if not isinstance(body, dict) or any(isinstance(value, dict | list) for value in body.values()):
            raise ValueError("must be a flat object when body_format is form")
    elif body_format in ("xml", "text"):
        if not isinstance(body, str):
            raise ValueError(f"must be one string when body_format is {body_format}")
        if body_format == "xml":
            _check_xml(body)


def _check_xml(template: str) -> None:
    """Escaping protects a value only where a character reference is read, so each is tried with one."""
    from xml.etree import ElementTree

    if _OTHER_ENCODING.match(template):
        raise ValueError("is sent as UTF-8, and must not declare another encoding")
    if "<!DOCTYPE" in template and "<!ENTITY" in template:
        raise ValueError("must not declare entities")
    parts = parse(template)
    try:
        root = ElementTree.fromstring(
            "".join(p if isinstance(p, str) else f"&#{ord(_MARKER)};" for p in parts)
        )
    except ElementTree.ParseError as error:
        raise ValueError(f"is not well-formed XML, or has a placeholder in a name: {error}") from None
    values = [*root.itertext(), *(value for element in root.iter() for value in element.attrib.values())]
    if "".join(values).count(_MARKER) != sum(not isinstance(part, str) for part in parts):
        raise ValueError("may have placeholders only in text and attribute values, not in CDATA or comments")


ErrorStatus = Annotated[int, Field(ge=300, le=599)]
Seconds = Annotated[float, Field(gt=0, le=366 * 86400)]


class OAuth2(Document):
    """The client credentials with which centercut gets a token."""

    token_url: Url = Field(description="Where centercut gets a token, by the client credentials grant.")
    client_id: str = Field(description="The client's id.")
    client_secret: SecretReference = Field(
        description="A reference to the secret that holds the client's secret: `${CENTERCUT_SECRET_NAME}`."
    )
    scope: str | None = Field(default=None, description="The scope to ask for. By default none is named.")
    params: dict[str, str] = Field(
        default_factory=dict, description="Further fields of the token request, such as `audience`."
    )
    auth: Literal["basic", "body"] = Field(
        default="basic",
        description="How the id and the secret are sent: in a `basic` header, or in the `body`.",
    )

    @field_validator("params")
    @classmethod
    def _are_further_fields(cls, params: dict[str, str]) -> dict[str, str]:
        if own := params.keys() & {"grant_type", "client_id", "client_secret"}:
            raise ValueError(f"{min(own)} is set by centercut")
        return params


class Tls(Document):
    """Certificates for the connection, as files on the nodes."""

    ca_file: str | None = Field(
        default=None,
        description="The path on the nodes of a private authority's certificate, which is trusted beside "
        "those of the system.",
    )
    cert_file: str | None = Field(
        default=None,
        description="The path on the nodes of the client certificate, for a service that asks for one.",
    )
    key_file: str | None = Field(
        default=None,
        description="The path on the nodes of that certificate's key, if it is in a file of its own.",
    )

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise FieldError("cert_file", "is required with key_file")
        return self


Method = Annotated[
    Literal["POST", "PUT", "PATCH", "DELETE", "GET"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]
# In a follow-up call, `{captured:id}` is a value that was captured from the record's reply.
CAPTURED = "captured:"


class FollowUp(Document):
    """The call that asks for an accepted record's result. It must change nothing at the service."""

    url: UrlTemplate = Field(
        description="Where to ask. `{captured:NAME}` is a value that `capture` has kept."
    )
    method: Method = Field(default="GET", description="The HTTP method of the call.")
    headers: HeaderTemplates = Field(
        default_factory=dict, description="Headers that are sent beside the service's own, or in their place."
    )
    body_format: BodyFormat | None = Field(
        default=None, description="The format of `body`, if it is not that of the service."
    )
    body: ExactJson = Field(default=None, description="A template of the body. By default there is none.")
    every_s: float = Field(
        default=60,
        ge=0.01,
        le=86400,
        description="The seconds before the first call. Later waits double, up to 64 times this one.",
    )
    within_s: Seconds = Field(
        default=259200,
        description="Results that take more seconds than this are listed in attention. The calls go on.",
    )
    replies: list[ResultRule] = Field(
        min_length=1,
        max_length=100,
        description="The first rule that matches decides. Any other answer leaves the record accepted.",
    )

    @property
    def templates(self) -> list[str]:
        return [self.url, *self.headers.values(), *strings_in(self.body)]

    @property
    def placeholders(self) -> list[Placeholder]:
        return [part for template in self.templates for part in placeholders_in(template)]

    @property
    def captured_names(self) -> set[str]:
        names = (name for template in self.templates for name in fields_in(template))
        return {name.removeprefix(CAPTURED) for name in names if name.startswith(CAPTURED)}


class OnlineService(Document):
    url: UrlTemplate = Field(
        description="Where each record is sent, by `http` or `https`. In the path and the query, `{field}` "
        "takes that field of the record, and `${CENTERCUT_SECRET_NAME}` a secret."
    )
    method: Method = Field(default="POST", description="The HTTP method of the call.")
    headers: HeaderTemplates = Field(
        default_factory=dict,
        description="Further headers of each call. A value may hold a `{field}`, and a credential must be "
        "written as `${CENTERCUT_SECRET_NAME}`.",
    )
    oauth2: OAuth2 | None = Field(
        default=None, description="Gets a token with OAuth 2 client credentials, and sends it with each call."
    )
    sign: Sign | None = Field(
        default=None,
        exclude_if=lambda sign: sign is None,
        description="How each call to the service is signed, just before it leaves.",
    )
    tls: Tls | None = Field(
        default=None,
        description="A private authority to trust, and a client certificate. Verification cannot be turned "
        "off.",
    )
    proxy: ProxyUrl | None = Field(
        default=None,
        description="An HTTP proxy for the service and its token URL, as `http://host:port`. By default "
        "calls go straight to the service.",
    )
    body_format: BodyFormat = Field(
        default="json",
        description="How the body is written. It sets `Content-Type`, unless the headers have one.",
    )
    body: ExactJson = Field(
        default=None,
        description="A template of the body, in which `{field}` takes that field of the record, and `{{` "
        "and `}}` are braces. It is any JSON, a flat object for a form, or one text for XML and "
        "plain text; by default the record itself is sent.",
    )
    batch: Batch | None = Field(
        default=None,
        exclude_if=lambda batch: batch is None,
        description="Sends many records in one call. `body` is then the template of one item.",
    )
    timeout_s: float = Field(
        default=30,
        gt=0,
        le=1800,
        description="A call that takes more seconds than this leaves its record in doubt. It may be up to "
        "1,800.",
    )
    idempotent: bool = Field(
        default=False,
        description="The service ignores a repeated `Idempotency-Key`, so a record in doubt may be sent "
        "again. If it does not, this applies records twice.",
    )
    idempotency_window_s: Seconds = Field(
        default=86400,
        description="For how many seconds an idempotent service remembers a key. An older doubt is not sent "
        "again.",
    )
    code_field: Pointer = Field(
        default="/code", description="The path of the result code in a reply, such as `/result/code`."
    )
    success_codes: list[str] | None = Field(
        default=None,
        min_length=1,
        description="For a service that answers 200 to failures too: only these result codes are a success. "
        "Another code leaves the record in doubt, unless it is a failure code.",
    )
    failure_codes: Annotated[list[str], Field(min_length=1)] | Literal["*"] | None = Field(
        default=None,
        exclude_if=lambda codes: codes is None,
        description="The codes with which a 2xx says that the service refused the record and booked nothing. "
        'With "*", all codes outside `success_codes` do, unless the reply says that the result comes later.',
    )
    rejected_statuses: list[ErrorStatus] = Field(
        default_factory=list,
        description="The HTTP statuses, beyond the usual 4xx, that prove that the service booked nothing. "
        "The record fails.",
    )
    busy_statuses: list[ErrorStatus] = Field(
        default_factory=list,
        description="The HTTP statuses, beyond 429, that prove that the call was not processed. The record "
        "is sent again later.",
    )
    replies: list[ReplyRule] = Field(
        default_factory=list,
        max_length=100,
        description="Up to 100 rules that say what a reply means. The first that matches decides, before "
        "the lists of codes and statuses.",
    )
    capture: dict[Code, Pointer] = Field(
        default_factory=dict,
        max_length=20,
        description="Up to 20 values of a reply that are kept with the record, each as a name and a path, "
        "such as `id: /id`.",
    )
    inquiry_url: UrlTemplate | None = Field(
        default=None,
        description="A GET that finds a record that was applied, and so settles a doubt. It must name the "
        "record, by a `{field}` or `{idempotency_key}`.",
    )
    inquiry_found: Conditions | None = Field(
        default=None,
        description="The conditions under which the inquiry's answer proves that the record was applied. By "
        "default a 200 does, once the URL has shown that it can also say no.",
    )
    follow_up: FollowUp | None = Field(
        default=None,
        exclude_if=lambda follow_up: follow_up is None,
        description="How to ask for the results of accepted records. With it, a round awaits those results.",
    )
    patience_s: Seconds = Field(
        default=300,
        description="For how many seconds an execution waits for a service that takes no calls, before it "
        "stops.",
    )
    max_in_flight: Count | None = Field(
        default=None, description="The most calls in flight, over all jobs. By default there is no limit."
    )
    max_rate: Rate | None = Field(
        default=None, description="The most calls a second, over all jobs. By default there is no limit."
    )
    health_url: Url | None = Field(
        default=None,
        description="A GET that answers 2xx when the service is back after trouble. It is asked in place of "
        "a record.",
    )
    lv2: Department = None

    @model_validator(mode="before")
    @classmethod
    def _without_syntax_mark(cls, service: Any, info: ValidationInfo) -> Any:
        is_stored = info.context == STORED and isinstance(service, dict)
        if is_stored and service.get(_SYNTAX) in (_PLAIN_SYNTAX, _SYNTAX_WITH_FORMATS):
            return {name: value for name, value in service.items() if name != _SYNTAX}
        return service

    @field_validator("failure_codes", mode="before")
    @classmethod
    def _star_in_a_list(cls, codes: object) -> object:
        """A form and a repeated option can only give a list."""
        return "*" if isinstance(codes, list) and "*" in codes else codes

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := set(self.rejected_statuses) & set(self.busy_statuses):
            raise FieldError("busy_statuses", f"{min(both)} is in rejected_statuses too")
        if self.failure_codes == "*" and not self.success_codes:
            raise FieldError("success_codes", 'is required when failure_codes is "*"')
        if self.failure_codes != "*" and (
            codes := {*(self.failure_codes or ())} & {*(self.success_codes or ())}
        ):
            raise FieldError("failure_codes", f"{min(codes)} is in success_codes too")
        if self.inquiry_url and not placeholders_in(self.inquiry_url):
            raise FieldError("inquiry_url", "must name the record, by a {field} or {idempotency_key}")
        if self.inquiry_found and not self.inquiry_found.model_dump(exclude_none=True):
            raise FieldError("inquiry_found", "needs a condition, or any answer would count as proof")
        if self.inquiry_found and not self.inquiry_url:
            raise FieldError("inquiry_url", "is required with inquiry_found")
        if self.health_url and "{" in SECRET.sub("", self.health_url):
            raise FieldError("health_url", "is asked in place of a record, so it can hold no {field}")
        return self

    @model_validator(mode="after")
    def _sets_each_header_once(self) -> Self:
        taken = {name.lower() for name in self.headers} | ({"authorization"} if self.oauth2 else set())
        if self.sign and (both := self.sign.header_names & taken):
            raise FieldError("sign", f"sets the header {min(both)}, which headers or oauth2 sets too")
        return self

    @model_validator(mode="after")
    def _can_follow_up(self) -> Self:
        if (follow_up := self.follow_up) is None:
            return self
        if follow_up.body is not None:
            if follow_up.method == "GET":
                raise FieldError("follow_up.body", "is not sent with the method GET")
            with blaming("follow_up.body"):
                check_body(follow_up.body, follow_up.body_format or self.body_format)
        if not follow_up.placeholders:
            message = "must name the record, by {captured:NAME}, a {field} or {idempotency_key}"
            raise FieldError("follow_up.url", message)
        if unknown := follow_up.captured_names - self.capture.keys():
            raise FieldError("capture", f"must name {min(unknown)}, which follow_up uses")
        return self

    @model_validator(mode="after")
    def _has_sound_templates(self, info: ValidationInfo) -> Self:
        with blaming("body"):
            check_body(self.body, self.body_format)
        for value in (self.inquiry_found and self.inquiry_found.values) or ():
            with blaming("inquiry_found.equals"):
                parse(value)
        for field, template in self._templates() if info.context != STORED else ():
            with blaming(field):
                check_formats(template)
        return self

    @model_validator(mode="after")
    def _can_take_batches(self) -> Self:
        if self.batch is None:
            return self
        if self.method == "GET" or self.body_format not in ("json", "xml"):
            raise FieldError("batch", "needs a method with a body, and json or xml as the body_format")
        for field, templates in (("url", [self.url]), ("headers", self.headers.values())):
            if names := [name for template in templates for name in fields_in(template)]:
                raise FieldError(field, f"is the same for a whole batch, so it cannot hold {{{names[0]}}}")
        with blaming("batch.body"):
            check_body(self.batch.body, self.body_format)
            if (
                self.body_format == "json"
                and self.batch.body is not None
                and "{items}" not in strings_in(self.batch.body)
            ):
                raise ValueError('must have "{items}" as a whole value, with no other text around it')
        if self.body_format == "xml" and self.body.startswith("<?xml"):
            raise FieldError("body", "is one item of a batch, so its XML declaration belongs in batch.body")
        return self

    @property
    def batch_size(self) -> int:
        return self.batch.size if self.batch else 1

    @property
    def content_type(self) -> str:
        """Unless `headers` name another. A SOAP 1.2 server refuses the type of SOAP 1.1."""
        if self.body_format == "xml" and _SOAP_1_2.search((self.batch or self).body):
            return "application/soap+xml; charset=utf-8"
        return CONTENT_TYPES[self.body_format]

    @property
    def can_be_asked(self) -> bool:
        """About a record in doubt, of whose reply nothing was captured."""
        return bool(self.inquiry_url or (self.follow_up and not self.follow_up.captured_names))

    @property
    def follow_up_needs_record(self) -> bool:
        wording = self.as_follow_up()
        return wording is not None and not all(name.startswith(CAPTURED) for name in wording.record_fields())

    def as_inquiry(self) -> Self | None:
        """The service as it would be defined if the inquiry were its only call."""
        return self._as_question(self.inquiry_url, "GET") if self.inquiry_url else None

    def as_follow_up(self) -> Self | None:
        if (call := self.follow_up) is None:
            return None
        replaced = {name.lower() for name in call.headers}
        kept = {name: value for name, value in self.headers.items() if name.lower() not in replaced}
        parts: dict[str, Any] = {"headers": kept | call.headers}
        if call.body is not None:
            parts |= {"body": call.body, "body_format": call.body_format or self.body_format}
        return self._as_question(call.url, call.method, **parts)

    def _as_question(self, url: str, method: str, **parts: Any) -> Self:
        """A question has no body but its own: that of a record might be taken for the payment."""
        return self.model_copy(
            update={"url": url, "method": method, "body": "", "body_format": "text", "batch": None} | parts
        )

    def record_fields(self) -> set[str]:
        """The fields that a record needs for its request to be filled in."""
        templates = self.url, *self.headers.values(), *strings_in([self.body, self._batch_key])
        return {name for template in templates for name in fields_in(template)}

    def formatted_fields(self) -> list[RecordField]:
        """The fields that some template writes in a format, each with those formats."""
        parts = (part for _, template in self._templates() for part in parse(template))
        fields = (part for part in parts if isinstance(part, RecordField) and part.formats)
        return list(dict.fromkeys(field for field in fields if not field.name.startswith(CAPTURED)))

    @property
    def uses_minor_units(self) -> bool:
        return any(MINOR in field.formats for field in self.formatted_fields())

    @property
    def syntax_mark(self) -> dict[str, int]:
        parts = (part for _, template in self._templates() for part in parse(template))
        is_new = self.formatted_fields() or any(isinstance(part, JobValue) for part in parts)
        return {_SYNTAX: _SYNTAX_WITH_FORMATS if is_new else _PLAIN_SYNTAX}

    def to_stored(self) -> dict[str, Any]:
        return self.to_document(exclude_defaults=True) | self.syntax_mark

    @property
    def _batch_key(self) -> str | None:
        return self.batch.key.equals if self.batch and self.batch.key else None

    def _templates(self) -> Iterator[tuple[str, str]]:
        """Each text that may have placeholders, after the field that holds it."""
        fields = {
            "url": self.url,
            "headers": self.headers,
            "body": self.body,
            "batch": [self.batch and self.batch.body, self._batch_key],
            "inquiry_url": self.inquiry_url,
            "inquiry_found": self.inquiry_found and self.inquiry_found.values,
            "follow_up": self.follow_up and self.follow_up.templates,
        }
        return ((field, template) for field, value in fields.items() for template in strings_in(value))


class NamedOnlineService(OnlineService):
    """Says how a record becomes a request, and what each reply means."""

    code: Code | None = Field(
        default=None,
        description="Its code: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )
