"""What a person holds after signing in. The provider's own tokens are not kept.

A session's token is `ccs_CODE` or, for the command line, `ccs_CODE.VERIFIER`. There the code travels in a
URL, and is worthless without the verifier, of which the browser saw only the digest.
"""

import hashlib
import secrets
from dataclasses import dataclass

from centercut_shared.platform.database import Queryable, load_queries
from centercut_shared.platform.sign_in.names import identity_of

SQL = load_queries(__file__)
PREFIX = "ccs_"


@dataclass(frozen=True)
class Person:
    name: str
    # Only those that have a role.
    groups: list[str]
    # If there is none: what the token had instead, for whoever sets up the provider.
    why_no_group: str = ""


async def begin(db: Queryable, person: Person, hours: float, challenge: str | None) -> str:
    code = PREFIX + secrets.token_hex(32)
    digest = _digest(code, challenge or _challenge(""))
    await db.execute(SQL["begin"], digest, person.name, person.groups, hours)
    return code


async def find(db: Queryable, token: str) -> Person | None:
    row = await db.fetchrow(SQL["find"], _digest_of_token(token))
    return None if row is None else Person(**row)


async def end(db: Queryable, token: str) -> bool:
    return bool(await db.fetchval(SQL["end"], _digest_of_token(token)))


async def end_all(db: Queryable, name: str) -> bool:
    return identity_of(name) != name and bool(await db.fetch(SQL["end_all"], identity_of(name)))


def _digest_of_token(token: str) -> bytes:
    code, _, verifier = token.partition(".")
    return _digest(code, _challenge(verifier))


def _challenge(verifier: str) -> str:
    return hashlib.sha256(verifier.encode()).hexdigest()


def _digest(code: str, challenge: str) -> bytes:
    return hashlib.sha256(f"{code}.{challenge}".encode()).digest()
