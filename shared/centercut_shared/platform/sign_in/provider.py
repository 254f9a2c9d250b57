"""The identity provider's addresses and keys, kept in memory, and the check of what it has signed."""

import asyncio
import logging
import time
from contextlib import suppress

import httpx
from joserfc import jwt
from joserfc.errors import BadSignatureError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import BaseModel

from centercut_shared.contracts.problems import Unauthenticated, Unavailable
from centercut_shared.platform.sign_in.claims import is_access_token, person_of
from centercut_shared.platform.sign_in.sessions import Person
from centercut_shared.platform.sign_in.settings import SignInSettings, is_local

log = logging.getLogger(__name__)

# Public keys only: with `none` or HS256, whoever can read the provider's keys could sign.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
CLOCK_SKEW_S = 30
TIMEOUT_S = 5
# So long may a key that was withdrawn still be trusted.
KEYS_FRESH_S = 300
# After a fetch that did not help. Tokens with made-up keys must not become calls to the provider.
REST_S = 10
# Room for a chain of certificates in `x5c`, which is never used: only the provider's published keys count.
MAX_HEADER_BYTES = 32 * 1024


class Metadata(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class Provider:
    def __init__(self, settings: SignInSettings) -> None:
        assert settings.oidc_issuer is not None
        self.settings, self._issuer = settings, settings.oidc_issuer.rstrip("/")
        self._known: tuple[Metadata, KeySet] | None = None
        self._fresh_until = self._rest_until = 0.0
        self._fetching = asyncio.Lock()
        # Providers add header fields of their own, which a JWT's reader is to ignore.
        self._registry = JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
        self._registry.max_header_length = MAX_HEADER_BYTES
        self._trust = httpx.create_ssl_context()
        if settings.oidc_ca_file:
            self._trust.load_verify_locations(settings.oidc_ca_file)

    def http(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(timeout=TIMEOUT_S, verify=self._trust, trust_env=not is_local(self._issuer))

    async def metadata(self) -> Metadata:
        return (await self._current())[0]

    async def bearer_of(self, access_token: str) -> Person:
        audience = self.settings.oidc_audience
        assert audience is not None
        verified = await self.verify(access_token, audience)
        if not is_access_token(verified.header, verified.claims, self.settings.oidc_client_id):
            raise Unauthenticated(
                "This looks like an ID token, which only says who signed in. The API needs an access token."
            )
        return person_of(verified.claims, self.settings)

    async def verify(self, token: str, audience: str) -> jwt.Token:
        try:
            verified = await self._decode(token)
            jwt.JWTClaimsRegistry(
                leeway=CLOCK_SKEW_S,
                iss={"essential": True, "value": (await self.metadata()).issuer},
                aud={"essential": True, "value": audience},
                sub={"essential": True},
                exp={"essential": True},
            ).validate(verified.claims)
        except (JoseError, ValueError, TypeError) as error:
            raise Unauthenticated(f"The identity provider's token is not valid: {error}") from None
        return verified

    async def _decode(self, token: str) -> jwt.Token:
        known = await self._current()
        with suppress(InvalidKeyIdError, BadSignatureError):
            return jwt.decode(token, known[1], registry=self._registry)
        has_fetched = await self._fetch_in_place_of(known)  # It may have a new key.
        try:
            return jwt.decode(token, (await self._current())[1], registry=self._registry)
        except JoseError:
            if has_fetched:
                self._rest_until = time.monotonic() + REST_S
            raise

    async def _current(self) -> tuple[Metadata, KeySet]:
        """While the provider is down, the keys that it last had."""
        if self._known is None or (time.monotonic() > self._fresh_until and not self._fetching.locked()):
            await self._fetch_in_place_of(self._known)
        if self._known is None:
            raise Unavailable("The identity provider cannot be used; see the log. Tokens of centercut work.")
        return self._known

    async def _fetch_in_place_of(self, seen: object) -> bool:
        async with self._fetching:
            if self._known is not seen or time.monotonic() < self._rest_until:
                return False
            try:
                self._known = await self._fetch()
                self._fresh_until = time.monotonic() + KEYS_FRESH_S
            except (httpx.HTTPError, JoseError, ValueError, KeyError, TypeError) as error:
                log.warning("the identity provider's keys cannot be read", extra={"error": repr(error)})
                self._rest_until = time.monotonic() + REST_S
            return True

    async def _fetch(self) -> tuple[Metadata, KeySet]:
        async with self.http() as http:
            answer = await http.get(f"{self._issuer}/.well-known/openid-configuration")
            metadata = Metadata.model_validate_json(answer.raise_for_status().content)
            if metadata.issuer.rstrip("/") != self._issuer:
                raise ValueError(f"it calls itself {metadata.issuer}, unlike CENTERCUT_OIDC_ISSUER")
            keys = await http.get(metadata.jwks_uri)
            return metadata, KeySet.import_key_set(keys.raise_for_status().json())
