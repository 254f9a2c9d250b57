"""/tokens and /whoami: named tokens, and who the caller is. Only a token's digest is stored."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field, field_validator

from centercut_shared.contracts.access import Identity, Limit, NewToken, RoleName, Token
from centercut_shared.contracts.base import Document, Page
from centercut_shared.contracts.problems import Conflict, Forbidden, NotFound, ProblemCode
from centercut_shared.platform.access import ROOT, Admin, Viewer, token_digest
from centercut_shared.platform.audit import ENGINE, audit
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.departments import OF_NO_DEPARTMENT, Within
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import Db
from centercut_shared.platform.sign_in import sessions

SQL = load_queries(__file__)
router = APIRouter(tags=["access"])

# Lets a secret scanner, or a person, know one when they see it.
PREFIX = "cc_"


class TokenRequest(Document):
    # No spaces, so that nobody can pass for a run, whose names have them.
    name: str = Field(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$",
        description="The name under which the audit log lists what it does.",
    )
    role: RoleName = Field(
        description="A viewer reads, an operator also runs and repairs, and an admin also defines."
    )
    lv2: Limit = None
    expires_in_days: float | None = Field(default=None, gt=0, le=36_500, description="Default: never.")

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if name.lower() in (ROOT.name, ENGINE):
            raise ValueError("is a name that centercut itself uses in the audit log")
        return name


@router.post("/tokens", status_code=201)
async def create_token(
    caller: Admin, reach: Within, db: Db, wanted: TokenRequest, response: Response
) -> NewToken:
    """Makes a token. The answer is the only place where the token itself ever appears.

    With no `lv2`, it has the limit of the caller.
    """
    lv2 = sorted(set(wanted.lv2)) if wanted.lv2 else reach.lv2
    if reach.lv2 and (wider := set(lv2 or ()) - set(reach.lv2)):
        raise Forbidden(
            f"No token was made. Yours is limited to {', '.join(reach.lv2)}, so it cannot give {min(wider)}."
        )
    secret = PREFIX + secrets.token_hex(32)
    digest = token_digest(secret, is_limited=lv2 is not None)
    async with db.transaction() as transaction:
        fields = (wanted.name, wanted.role, digest, caller.name, wanted.expires_in_days, lv2)
        if not await transaction.fetchval(SQL["create"], *fields):
            message = "is taken; a name is never used again, so that the audit log stays unambiguous"
            raise Conflict(
                ProblemCode.NAME_TAKEN,
                f"The name {wanted.name} {message}.",
                [{"field": "name", "message": message}],
            )
        (row,) = await transaction.fetch(SQL["find"], wanted.name, 0, 1, None)
        token = NewToken(**row, token=secret)
        facts = token.model_dump(mode="json", include={"role", "expires_at"}) | ({"lv2": lv2} if lv2 else {})
        await audit(transaction, caller.name, "create", f"tokens/{token.name}", after=facts)
    response.headers["Cache-Control"] = "no-store"
    return token


@router.get("/tokens")
async def list_tokens(_: Admin, reach: Within, db: Db, page: Paging) -> Page[Token]:
    rows = await db.fetch(SQL["find"], None, page.after, page.rows_to_fetch, reach.lv2)
    return Page[Token].of(rows, page, lambda row: Token(**row), lambda row: row["id"])


@router.delete("/tokens/{name}", status_code=204)
async def revoke_token(
    caller: Admin, reach: Within, db: Db, name: Annotated[str, Path(max_length=200)]
) -> None:
    """Revokes a token from the next call on; it stays in the list. A person's name ends their sessions."""
    async with db.transaction() as transaction:
        is_revoked = await transaction.fetchval(SQL["revoke"], name, reach.lv2)
        # A person may work for other departments too.
        if is_revoked or (reach.lv2 is None and await sessions.end_all(transaction, name)):
            await audit(transaction, caller.name, "revoke", f"tokens/{name}")
        elif not await transaction.fetch(SQL["find"], name, 0, 1, reach.lv2):
            raise NotFound(f"There is no token {name}.")


@router.get("/whoami", dependencies=[OF_NO_DEPARTMENT])
async def whoami(caller: Viewer) -> Identity:
    """The name under which the audit log knows this token, its role and its limit."""
    return Identity(name=caller.name, role=caller.role.name.lower(), lv2=caller.lv2)


@router.delete(
    "/whoami/session",
    status_code=204,
    dependencies=[OF_NO_DEPARTMENT],
    responses={404: {"description": "It is no session's token."}},
)
async def sign_out(_: Viewer, db: Db, request: Request) -> None:
    """Ends the session that began at the identity provider, and whose token makes this call."""
    if not await sessions.end(db, request.headers["authorization"].partition(" ")[2]):
        raise NotFound("This token belongs to no session.")
