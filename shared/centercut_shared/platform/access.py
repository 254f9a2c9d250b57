"""Who is calling, and what each role may do. Every route declares one of the four callers below."""

import hashlib
import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from fastapi import Depends, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from centercut_shared.contracts.problems import Forbidden, Problem, Unauthenticated
from centercut_shared.platform.database import UNREACHABLE
from centercut_shared.platform.error_responses import respond_to_error
from centercut_shared.platform.runtime import Runtime
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.sign_in import sessions


class Role(IntEnum):
    VIEWER = 1
    OPERATOR = 2
    ADMIN = 3
    ROOT = 4


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    # The departments that it is limited to, or None for no limit. `departments.py` enforces it.
    lv2: Sequence[str] | None = None

    @property
    def administers_all(self) -> bool:
        """Whether it may change online services and notifiers, and so may see their credentials."""
        return self.role >= Role.ADMIN and self.lv2 is None


ROOT = Caller("root", Role.ROOT)

_FIND_TOKEN = """
SELECT name, role, lv2 FROM tokens
WHERE digest IN ($1, $2) AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())
"""


def token_digest(token: str, *, is_limited: bool = False) -> bytes:
    """A limited token is hashed twice, so that a release which knows no limits does not know it either."""
    digest = hashlib.sha256(token.encode()).digest()
    return hashlib.sha256(digest).digest() if is_limited else digest


async def identify(runtime: Runtime, authorization: str) -> Caller:
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Unauthenticated("This call needs the header 'Authorization: Bearer TOKEN'.")
    if hmac.compare_digest(token.encode(), runtime.settings.token.get_secret_value().encode()):
        return ROOT
    if runtime.settings.oidc_issuer and (person := await _person(runtime, token)):
        return caller_for(runtime.settings, person)
    row = await runtime.db.fetchrow(_FIND_TOKEN, token_digest(token), token_digest(token, is_limited=True))
    if row is None:
        raise Unauthenticated("The token is unknown, expired or revoked.")
    return Caller(row["name"], Role[row["role"].upper()], row["lv2"])


async def _person(runtime: Runtime, token: str) -> sessions.Person | None:
    if token.startswith(sessions.PREFIX):
        if person := await sessions.find(runtime.db, token):
            return person
        raise Unauthenticated("The session has ended. Sign in again, or run `centercut login`.")
    is_jwt = token.count(".") == 2
    return await runtime.provider.bearer_of(token) if is_jwt else None


def caller_for(settings: Settings, person: sessions.Person) -> Caller:
    """A person has the highest role of their groups, in the departments for which they have that role."""
    grants = [grant for grant in settings.oidc_roles if grant.group in person.groups]
    if not grants:
        refusal = f"{person.name} is in no group that has a role in centercut. {person.why_no_group}"
        raise Forbidden(refusal.strip())
    role = max(Role[grant.role.upper()] for grant in grants)
    departments = {grant.lv2 for grant in grants if Role[grant.role.upper()] == role}
    return Caller(person.name, role, None if None in departments else sorted(filter(None, departments)))


@dataclass
class Authentication:
    """Middleware, so that every path is closed by default and no stranger's body is read."""

    app: ASGIApp
    runtime: Runtime
    is_public: Callable[[str], bool]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self.is_public(scope["path"]):
            request = Request(scope)
            try:
                scope["caller"] = await identify(self.runtime, request.headers.get("authorization", ""))
            except (Problem, *UNREACHABLE) as error:
                response = await respond_to_error(request, error)
                return await response(scope, receive, send)
        return await self.app(scope, receive, send)


@dataclass(frozen=True)
class Requires:
    role: Role

    async def __call__(self, request: Request) -> Caller:
        caller: Caller = request.scope["caller"]
        if caller.role < self.role:
            needed, held = self.role.name.lower(), caller.role.name.lower()
            raise Forbidden(f"This call needs the role {needed}; the token has the role {held}.")
        return caller


Viewer = Annotated[Caller, Depends(Requires(Role.VIEWER))]
Operator = Annotated[Caller, Depends(Requires(Role.OPERATOR))]
Admin = Annotated[Caller, Depends(Requires(Role.ADMIN))]
Internal = Annotated[Caller, Depends(Requires(Role.ROOT))]
