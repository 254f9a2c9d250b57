"""The way to an online service, whatever the record: proxy, TLS, fixed headers, token and signature."""

import asyncio
from collections.abc import Awaitable
from urllib.parse import unquote, urlsplit

import pycurl

from centercut_processing_service.call.oauth import AccessToken
from centercut_processing_service.call.tls_check import certificate_refusal
from centercut_processing_service.call.transport import Exchange, Transport, in_ascii, refused_certificate
from centercut_processing_service.interruptions import Interrupted, broken_by_missing_secret
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.signing import AwsSigV4, Sign
from centercut_shared.platform import curl
from centercut_shared.platform.secrets import Secrets
from centercut_shared.requests.credentials import literal_credentials
from centercut_shared.requests.signing import HmacSigner


class Line:
    def __init__(self, service: OnlineService, headers: dict[str, str], secrets: Secrets) -> None:
        self._service = service
        self._secrets = secrets
        for _, value in literal_credentials(dict(service)):
            secrets.add(value)
        self._proxy = service.proxy and secrets.fill_url(service.proxy)
        if (proxy := urlsplit(self._proxy or "")).password:
            secrets.add_basic(unquote(proxy.username or ""), unquote(proxy.password))
        self._signer = _hmac_signer(service.sign, secrets)
        aws = service.sign and service.sign.aws_sigv4
        if aws and aws.session_token:
            headers = headers | {"x-amz-security-token": secrets.fill(aws.session_token)}
        self._transport = Transport(service, self._proxy, headers, _aws_options(aws, secrets) if aws else {})
        self._token: AccessToken | None = None
        if service.oauth2:
            self._token = AccessToken(service.oauth2, Transport(service, self._proxy, {}), secrets)
        self._needs_tls_check = urlsplit(service.url).scheme == "https"
        self._tls_check: asyncio.Task[str | None] | None = None

    @property
    def token(self) -> str | None:
        return self._token.value if self._token else None

    @property
    def is_ready(self) -> bool:
        return not (self._needs_tls_check or (self._token and self._token.is_due))

    async def get_ready(self) -> None:
        """What must be done before a record is marked. Raises `Interrupted`."""
        await self.check_certificate()
        if self._token and self._token.is_due:
            await self._token.replace(self._token.value)

    async def check_certificate(self) -> None:
        if self._needs_tls_check:
            self._tls_check = self._tls_check or asyncio.create_task(
                asyncio.to_thread(certificate_refusal, self._service, self._proxy)
            )
            if refusal := await asyncio.shield(self._tls_check):
                raise refused_certificate(refusal)
            self._needs_tls_check = False

    async def replace_token(self, refused: str) -> None:
        assert self._token
        await self._token.replace(refused)

    def exchange(
        self, method: str, url: str, headers: list[tuple[str, str]], body: bytes | None, key: str = ""
    ) -> Awaitable[Exchange]:
        """Makes any call to the service, with its token and signature. `key` is its idempotency key."""
        if key:
            headers = [*headers, ("idempotency-key", key)]
        if self._token and self._token.value:
            headers = [*headers, ("authorization", f"Bearer {self._token.value}")]
        if self._signer:
            headers = headers + self._signer.headers(method, in_ascii(url), body or b"", key)
        return self._transport.exchange(method, url, headers, body)

    async def ask(self, url: str) -> Exchange:
        """A GET that concerns no record."""
        with broken_by_missing_secret():
            url = self._secrets.fill_url(url)
        return await self.exchange("GET", url, [], None)

    async def knock(self) -> Exchange:
        """Asks the service's host for nothing, to learn whether it can be reached at all."""
        url = urlsplit(self._service.url)
        return await self.exchange("OPTIONS", f"{url.scheme}://{url.netloc}/", [], None)

    def close(self) -> None:
        self._transport.close()
        if self._token:
            self._token.close()


def _hmac_signer(sign: Sign | None, secrets: Secrets) -> HmacSigner | None:
    if not (sign and sign.hmac):
        return None
    try:
        return HmacSigner(sign, secrets.read)
    except ValueError:
        raise Interrupted(Trouble.BROKEN, f"{sign.key} is not written in {sign.key_encoding}") from None


def _aws_options(aws: AwsSigV4, secrets: Secrets) -> curl.Options:
    """libcurl signs each request as it sends it."""
    return {
        pycurl.AWS_SIGV4: f"aws:amz:{aws.region}:{aws.service}",
        pycurl.USERNAME: secrets.fill(aws.key_id).encode(),
        pycurl.PASSWORD: secrets.fill(aws.key).encode(),
    }
