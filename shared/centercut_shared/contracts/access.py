"""Tokens and the audit log, as the API shows them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from centercut_shared.contracts.base import Model

RoleName = Literal["viewer", "operator", "admin"]
DepartmentName = Annotated[str, StringConstraints(min_length=1, max_length=200)]
# The `lv2` of a definition. Without one, the stored form is the one that earlier releases understand.
Department = Annotated[
    DepartmentName | None,
    Field(
        description="The department that it belongs to. A token that is limited to others does not see it.",
        exclude_if=lambda lv2: lv2 is None,
    ),
]
Limit = Annotated[
    list[DepartmentName] | None,
    Field(
        min_length=1,
        max_length=100,
        description="The departments, as values of `lv2`, that the token is limited to. Null is no limit.",
    ),
]


class Identity(Model):
    name: str
    role: str
    lv2: Limit = Field(default=None, exclude_if=lambda lv2: lv2 is None)


class Token(Model):
    name: str
    role: RoleName
    lv2: Limit = None
    state: Literal["active", "expired", "revoked"]
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewToken(Token):
    token: str


class AuditEntry(Model):
    id: int
    at: datetime
    actor: str
    action: str
    target: str
    before: Any
    after: Any
