"""Each provider's way to say who someone is, and which groups they are in."""

import base64
import ssl
import time

import httpx
import pytest
import trustme

from centercut_shared.contracts.problems import Forbidden, Unauthenticated, Unavailable
from centercut_shared.platform.access import Role, caller_for
from centercut_shared.platform.sign_in.provider import Provider
from tests.access.people import bearer
from tests.approval.desk import Desk, debits
from tests.sign_in.company import CLIENT_ID
from tests.sign_in.shapes import GROUPS, SHAPES
from tests.sign_in.test_access_tokens import settings_of
from tests.sign_in.test_signing_in import session_of

each_shape = pytest.mark.parametrize("shape_of", SHAPES)


def signed(company, claims, header=None):
    now = int(time.time())
    return company.signed({"iss": company.url, "iat": now, "exp": now + 600} | claims, header=header)


def sign_in(office, company, name, alter):
    """A session that begins with the provider's ID token, as `alter` has changed its claims."""
    company.alter_id_token = lambda claims: company.signed(alter(claims))
    try:
        with httpx.Client(base_url=office.url, trust_env=False, timeout=60) as visitor:
            return session_of(visitor, company, name)
    finally:
        company.alter_id_token = None


@each_shape
def test_one_person_cannot_register_with_one_kind_of_token_and_approve_with_another(
    office, company, receiver, shape_of
):
    def tokens_of(who):
        shape, groups = shape_of(who), {"groups": GROUPS}  # The office reads that claim.
        protocol = ("iss", "aud", "iat", "exp", "nonce", "at_hash")
        session = sign_in(
            office, company, who, lambda real: {c: real[c] for c in protocol} | shape.id_token | groups
        )
        return session, {"token": signed(company, shape.access_token | groups, shape.access_header)}

    desk, (session, access_token) = Desk(office, receiver), tokens_of("kim")
    desk.register(debits(1), by=session)
    desk.register(debits(2), by=access_token)
    assert "You registered" in desk.approve(1, by=access_token, expect=403)["detail"]
    assert "You registered" in desk.approve(2, by=session, expect=403)["detail"]
    for number, checker in enumerate(tokens_of("lee"), 1):
        desk.approve(number, by=checker)


@each_shape
async def test_its_groups_are_read_and_its_id_token_opens_no_api(company, shape_of):
    shape = shape_of("kim")
    provider = Provider(settings_of(company, oidc_groups_claim=shape.groups_claim))
    assert (
        await provider.bearer_of(signed(company, shape.access_token, shape.access_header))
    ).groups == GROUPS
    # By default the API's audience is the client's id, which is also that of every ID token.
    provider = Provider(settings_of(company, oidc_audience=None))
    for nonce in ("n", None):  # One from a refresh has none.
        with pytest.raises(Unauthenticated, match="ID token"):
            await provider.bearer_of(signed(company, shape.id_token | {"aud": CLIENT_ID, "nonce": nonce}))
    await provider.bearer_of(signed(company, shape.access_token | {"aud": CLIENT_ID}, shape.access_header))


async def test_a_header_may_carry_a_chain_of_certificates(company):
    chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(trustme.CA().cert_pem.bytes().decode())).decode()] * 3
    token = signed(company, SHAPES[0]("kim").access_token, {"x5c": chain})
    assert (await Provider(settings_of(company)).bearer_of(token)).name.startswith("kim ")


def test_groups_that_only_userinfo_has_count_for_that_subject_alone(office, company):
    session = sign_in(office, company, "olga", lambda claims: claims | {"groups": None})
    assert office.call("GET", "/whoami", headers=bearer(session["token"]))["role"] == "operator"
    with pytest.raises(KeyError, match="centercut_token"):
        sign_in(office, company, "olga", lambda claims: claims | {"groups": None, "sub": "another"})


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"groups": None, "_claim_names": {"groups": "src1"}}, "too many groups"),
        ({"groups": None, "hasgroups": True}, "too many groups"),
        ({"groups": None, "realm_access": {"roles": GROUPS}}, "no claim groups, only .*realm_access"),
        ({"groups": "former it"}, "GROUPS_SEPARATOR"),
        ({"groups": ["/payments"]}, "holds .*/payments"),
    ],
)
async def test_a_refusal_names_why_there_is_no_group(company, claims, cause):
    settings = settings_of(company)
    with pytest.raises(Forbidden, match=cause):
        caller_for(settings, await Provider(settings).bearer_of(company.access_token("olga", **claims)))


@pytest.mark.parametrize(
    ("groups", "role", "lv2"),
    [
        ("hr", Role.OPERATOR, ["HR", "Payroll"]),
        ("hr all", Role.OPERATOR, ["HR", "Payroll"]),
        ("hr sales-it", Role.ADMIN, ["Sales"]),
        ("hr night", Role.OPERATOR, None),
    ],
)
async def test_a_role_holds_only_where_a_group_gives_it(company, groups, role, lv2):
    roles = "all=viewer,hr=operator:HR,hr=operator:Payroll,sales-it=admin:Sales,night=operator"
    settings = settings_of(company, oidc_roles=roles, oidc_groups_separator="space")
    person = await Provider(settings).bearer_of(company.access_token("olga", groups=groups))
    assert (caller_for(settings, person).role, caller_for(settings, person).lv2) == (role, lv2)


async def test_a_private_authority_is_trusted_beside_the_public_ones(company, tmp_path, monkeypatch):
    public, private = trustme.CA(), trustme.CA()
    public.cert_pem.write_to_path(tmp_path / "public.pem")
    private.cert_pem.write_to_path(tmp_path / "private.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
    for authority in (public, private):
        with company.behind_tls(authority) as url:
            settings = settings_of(company, oidc_issuer=url, oidc_ca_file=tmp_path / "private.pem")
            assert (await Provider(settings).metadata()).issuer == url
    with company.behind_tls(private) as url, pytest.raises(Unavailable):
        await Provider(settings_of(company, oidc_issuer=url)).metadata()
