"""Tokens and the audit log, as the API shows them."""

from datetime import datetime
from typing import Any, Literal

from centercut_shared.contracts.base import Model

RoleName = Literal["viewer", "operator", "admin"]


class Identity(Model):
    name: str
    role: str


class Token(Model):
    name: str
    role: RoleName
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
