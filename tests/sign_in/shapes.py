"""One person's ID token and access token, with the claims that each provider documents for them."""

from dataclasses import dataclass, field

from tests.sign_in.company import AUDIENCE, CLIENT_ID

GROUPS = ["payments"]


@dataclass(frozen=True)
class Shape:
    id_token: dict
    access_token: dict
    groups_claim: str = "groups"
    access_header: dict = field(default_factory=dict)


def keycloak(who):
    both = {"sub": f"f81d4fae-{who}", "azp": CLIENT_ID, "sid": "7dec", "preferred_username": who}
    both |= {"realm_access": {"roles": GROUPS}}
    # A mapper may put a directory's `uid` into one of them.
    access = {"typ": "Bearer", "aud": [AUDIENCE, CLIENT_ID], "scope": "openid profile", "uid": who}
    return Shape(both | {"typ": "ID"}, both | access, "realm_access.roles")


def entra_id(who):
    both = {"oid": f"00000000-{who}", "tid": "9188040d", "ver": "2.0", "roles": GROUPS}
    both |= {"preferred_username": f"{who}@bank.example"}
    access = {"sub": f"for-the-api-{who}", "aud": [AUDIENCE, CLIENT_ID], "azp": "a-client", "scp": "use"}
    return Shape(both | {"sub": f"for-the-site-{who}"}, both | access, "roles")


def okta(who):
    login, both = f"{who}@bank.example", {"ver": 1, "groups": GROUPS}
    identity = {"sub": f"00u{who}", "jti": "ID.1", "amr": ["pwd"], "preferred_username": login}
    access = {"sub": login, "uid": f"00u{who}", "jti": "AT.1", "cid": CLIENT_ID, "scp": ["openid"]}
    return Shape(both | identity, both | access | {"aud": AUDIENCE})


def auth0(who):
    claim = "https://bank.example/groups"
    both = {"sub": f"auth0|{who}", claim: GROUPS}
    access = {"aud": [AUDIENCE, "https://bank.example/userinfo"], "azp": CLIENT_ID, "scope": "openid"}
    return Shape(both | {"name": who, "nickname": who}, both | access, claim)


def auth0_by_rfc_9068(who):
    usual = auth0(who)
    access = usual.access_token | {"azp": None, "client_id": CLIENT_ID, "jti": "73Wa"}
    return Shape(usual.id_token, access, usual.groups_claim, {"typ": "at+jwt"})


SHAPES = (keycloak, entra_id, okta, auth0, auth0_by_rfc_9068)
