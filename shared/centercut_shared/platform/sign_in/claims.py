"""What a verified token says: whether it is an access token, whose it is, and which groups they are in.

Keycloak, Entra ID, Okta and Auth0 each say these in their own way. The tests have a token of each.
"""

from collections.abc import Mapping
from typing import Any

from centercut_shared.platform.sign_in.names import name_for
from centercut_shared.platform.sign_in.sessions import Person
from centercut_shared.platform.sign_in.settings import SignInSettings

Claims = Mapping[str, Any]

_NAMES = ("preferred_username", "email", "name", "client_id", "azp", "sub")
_ONLY_IN_ID_TOKENS = {"nonce", "at_hash", "c_hash"}
# Each provider's access tokens name their scope, or the client that asked for them.
_OF_ACCESS_TOKENS = {"scope", "scp", "client_id", "cid", "azp", "appid"}
_SEPARATORS = {"space": " ", "comma": ","}
GROUPS_NAMED = 10


def is_access_token(header: Claims, claims: Claims, client_id: str | None) -> bool:
    """An ID token only tells an application who signed in. It travels in URLs, and must open no API."""
    if str(header.get("typ")).lower().removeprefix("application/") == "at+jwt":  # RFC 9068
        return True
    if kind := claims.get("typ"):  # Keycloak
        return str(kind).lower() == "bearer"
    if claims.keys() & _ONLY_IN_ID_TOKENS:
        return False
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    return client_id not in audiences or bool(claims.keys() & _OF_ACCESS_TOKENS)


def person_of(claims: Claims, settings: SignInSettings) -> Person:
    name = name_for(_id_of(claims), next(str(claims[claim]) for claim in _NAMES if claims.get(claim)))
    claimed = groups_claim(claims, settings.oidc_groups_claim)
    if isinstance(claimed, str) and settings.oidc_groups_separator:
        claimed = [part.strip() for part in claimed.split(_SEPARATORS[settings.oidc_groups_separator])]
    listed = claimed if isinstance(claimed, list) else [claimed]
    groups = [grant.group for grant in settings.oidc_roles if grant.group in listed]
    return Person(name, groups, "" if groups else _why_no_group(claims, settings.oidc_groups_claim, claimed))


def _id_of(claims: Claims) -> str:
    """The id that is the same in a person's ID token and in their access token."""
    # Okta's access token has the login name as `sub`. Elsewhere a `uid` may be any attribute of a directory.
    if claims.get("cid") and claims.get("uid"):
        return str(claims["uid"])
    # Entra ID gives one person another `sub` in each application, but the same `oid`.
    return str(claims.get("oid") or claims["sub"])


def groups_claim(claims: object, path: str) -> object:
    """The claim of that name, or one within another, as `realm_access.roles`. A name may hold dots itself."""
    if not isinstance(claims, Mapping):
        return None
    if path in claims:
        return claims[path]
    within = (name for name in claims if path.startswith(f"{name}."))
    return next(filter(None, (groups_claim(claims[name], path[len(name) + 1 :]) for name in within)), None)


def _why_no_group(claims: Claims, path: str, claimed: object) -> str:
    if claims.get("hasgroups") or groups_claim(claims, f"_claim_names.{path}"):
        return (
            "They are in too many groups for the provider to list them in a token. "
            "Have it list only the groups that are assigned to this application, or use its app roles."
        )
    if claimed is None:
        return (
            f"The provider sent no claim {path}, only {', '.join(sorted(claims))}. "
            "Add it to the token at the provider, or name another in CENTERCUT_OIDC_GROUPS_CLAIM."
        )
    if isinstance(claimed, str) and set(claimed) & set(_SEPARATORS.values()):
        # Splitting it on a guess would make a member of "Former admins" one of "admins".
        return (
            f"The claim {path} is the one text {claimed[:200]!r}. "
            "If that is a list of groups, set CENTERCUT_OIDC_GROUPS_SEPARATOR to space or comma."
        )
    shown = claimed[:GROUPS_NAMED] if isinstance(claimed, list) else claimed
    return f"The claim {path} holds {str(shown)[:500]}, and CENTERCUT_OIDC_ROLES lists none of that."
