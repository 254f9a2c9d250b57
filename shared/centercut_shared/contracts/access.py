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
    name: str = Field(description="Who the caller is, as the audit log names them.")
    role: str = Field(description="The caller's role.")
    lv2: Limit = Field(default=None, exclude_if=lambda lv2: lv2 is None)


class Token(Model):
    name: str = Field(description="The name under which the audit log lists what it does.")
    role: RoleName = Field(
        description="A viewer reads, an operator also runs and repairs, and an admin also defines."
    )
    lv2: Limit = None
    state: Literal["active", "expired", "revoked"] = Field(description="Only an active token is accepted.")
    created_by: str = Field(description="Who made it.")
    created_at: datetime = Field(description="When it was made.")
    expires_at: datetime | None = Field(description="When it stops working, if ever.")
    revoked_at: datetime | None = Field(description="When it was revoked.")


class NewToken(Token):
    token: str = Field(description="The secret. It is shown only this once.")


class AuditEntry(Model):
    id: int = Field(description="The entry's number. Later entries have higher ones.")
    at: datetime = Field(description="When it was done.")
    actor: str = Field(description="Who did it.")
    action: str = Field(description="What was done.")
    target: str = Field(description="The path of what it was done to.")
    before: Any = Field(description="What was there before, if that was changed.")
    after: Any = Field(description="What is there now, or the details of the action.")
