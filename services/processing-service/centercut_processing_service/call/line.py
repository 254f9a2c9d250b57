"""The way to an online service, whatever the record: proxy, TLS, fixed headers and access token."""

import asyncio
from urllib.parse import unquote, urlsplit

from centercut_processing_service.call.oauth import AccessToken
from centercut_processing_service.call.tls_check import certificate_refusal
from centercut_processing_service.call.transport import Exchange, exchange, open_client, refused_certificate
from centercut_processing_service.interruptions import broken_by_missing_secret
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.platform.secrets import Secrets
from centercut_shared.requests.credentials import literal_credentials


class Line:
    def __init__(self, service: OnlineService, headers: dict[str, str], secrets: Secrets) -> None:
        self._service = service
        self._secrets = secrets
        for _, value in literal_credentials(dict(service)):
            secrets.add(value)
        self._proxy = service.proxy and secrets.fill_url(service.proxy)
        if (proxy := urlsplit(self._proxy or "")).password:
            secrets.add_basic(unquote(proxy.username or ""), unquote(proxy.password))
        self._client = open_client(service, self._proxy, headers)
        self._token: AccessToken | None = None
        if service.oauth2:
            self._token = AccessToken(service.oauth2, open_client(service, self._proxy, {}), secrets)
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

    async def ask(self, url: str) -> Exchange:
        """A GET that concerns no record, with the service's credentials."""
        with broken_by_missing_secret():
            request = self._client.get(self._secrets.fill_url(url))
        return await exchange(request.bearer_auth(self._token.value) if self._token else request)

    async def knock(self) -> Exchange:
        """Asks the service's host for nothing, to learn whether it can be reached at all."""
        url = urlsplit(self._service.url)
        return await exchange(self._client.request("OPTIONS", f"{url.scheme}://{url.netloc}/"))

    async def close(self) -> None:
        await self._client.close()
        if self._token:
            await self._token.close()
