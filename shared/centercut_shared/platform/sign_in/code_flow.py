"""The authorization code flow with PKCE: to the provider, and back with proof of who signed in."""

import httpx
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc.errors import JoseError

from centercut_shared.contracts.problems import Forbidden, Unauthenticated, Unavailable
from centercut_shared.platform.sign_in.attempt import Attempt
from centercut_shared.platform.sign_in.claims import groups_claim, person_of
from centercut_shared.platform.sign_in.provider import CLOCK_SKEW_S, Provider
from centercut_shared.platform.sign_in.sessions import Person


async def address_for(provider: Provider, attempt: Attempt, *, ask_again: bool) -> str:
    """`ask_again` keeps the provider from letting in whoever last used this browser."""
    return prepare_grant_uri(
        (await provider.metadata()).authorization_endpoint,
        _client_id(provider),
        "code",
        attempt.redirect_uri,
        provider.settings.oidc_scopes,
        attempt.state,
        nonce=attempt.nonce,
        code_challenge=create_s256_code_challenge(attempt.verifier),
        code_challenge_method="S256",
        prompt="login" if ask_again else None,
    )


async def redeem(provider: Provider, attempt: Attempt, code: str) -> Person:
    tokens, client_id = await _ask_for_tokens(provider, attempt, code), _client_id(provider)
    expected = {"nonce": attempt.nonce, "client_id": client_id, "access_token": tokens.get("access_token")}
    try:
        verified = await provider.verify(tokens["id_token"], client_id)
        CodeIDToken(verified.claims, verified.header, params=expected).validate(leeway=CLOCK_SKEW_S)
    except (Unauthenticated, JoseError) as error:
        raise Forbidden(f"The sign-in is refused. {error}") from None
    claims = verified.claims
    if groups_claim(claims, provider.settings.oidc_groups_claim) is None:
        # Only the groups are taken from there: who it is must stay what was signed.
        asked, path = (
            await _ask_for_userinfo(provider, tokens, claims["sub"]),
            provider.settings.oidc_groups_claim,
        )
        if (groups := groups_claim(asked, path)) is not None:
            claims = claims | {path: groups}
    return person_of(claims, provider.settings)


async def _ask_for_userinfo(provider: Provider, tokens: dict[str, str], subject: str) -> dict[str, object]:
    """Some providers, such as Okta, leave the groups out of an ID token, and tell them here."""
    if not (url := (await provider.metadata()).userinfo_endpoint):
        return {}
    try:
        async with provider.http() as http:
            answer = await http.get(url, headers={"Authorization": f"Bearer {tokens.get('access_token')}"})
            claims = dict(answer.raise_for_status().json())
    except (httpx.HTTPError, ValueError, TypeError):
        raise Forbidden(
            f"The sign-in is refused. The ID token has no claim {provider.settings.oidc_groups_claim}, "
            "and the identity provider's userinfo endpoint gave no readable answer."
        ) from None
    return claims if claims.get("sub") == subject else {}


async def _ask_for_tokens(provider: Provider, attempt: Attempt, code: str) -> dict[str, str]:
    metadata, secret = await provider.metadata(), provider.settings.oidc_client_secret
    takes_basic = "client_secret_basic" in metadata.token_endpoint_auth_methods_supported
    method = "none" if not secret else "client_secret_basic" if takes_basic else "client_secret_post"
    client = ClientAuth(_client_id(provider), secret.get_secret_value() if secret else None, method)
    url, headers, body = client.prepare(
        "POST",
        metadata.token_endpoint,
        {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
        prepare_token_request(
            "authorization_code", redirect_uri=attempt.redirect_uri, code=code, code_verifier=attempt.verifier
        ),
    )
    try:
        async with provider.http() as http:
            tokens: dict[str, str] = dict((await http.post(url, headers=headers, content=body)).json())
    except (httpx.HTTPError, ValueError, TypeError):
        raise Unavailable("The identity provider did not answer. Try again, or use a token.") from None
    if not isinstance(tokens.get("id_token"), str):
        reason = tokens.get("error_description") or tokens.get("error") or "it sent no ID token"
        raise Forbidden(f"The identity provider refused the sign-in: {reason}")
    return tokens


def _client_id(provider: Provider) -> str:
    assert provider.settings.oidc_client_id is not None
    return provider.settings.oidc_client_id
