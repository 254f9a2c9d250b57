"""OAuth2 client credentials: one access token for all of an execution's threads on this node."""

import asyncio
import time
from base64 import b64encode
from typing import Any
from urllib.parse import quote_plus, urlencode

import msgspec

from centercut_processing_service.call.transport import NoConnection, Transport
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.addresses import HEADER_VALUE
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.online_service import OAuth2
from centercut_shared.platform.secrets import Secrets
from centercut_shared.replies.content import Reply

_RENEW_AT_SHARE_OF_LIFE = 0.75
_SHARE_FAILURE_S = 0.1


class _Grant(msgspec.Struct):
    """The answer of RFC 6749, sections 5.1 and 5.2. Some servers write `"error": null` beside a token."""

    access_token: str | None = None
    expires_in: float | None = None
    error: Any = None
    error_description: Any = None


class AccessToken:
    def __init__(self, oauth2: OAuth2, transport: Transport, secrets: Secrets) -> None:
        self._transport = transport
        self._secrets = secrets
        self._url = secrets.fill_url(oauth2.token_url)
        self._headers = [("content-type", "application/x-www-form-urlencoded")]
        form = {"grant_type": "client_credentials"} | ({"scope": oauth2.scope} if oauth2.scope else {})
        form |= {name: secrets.fill(value) for name, value in oauth2.params.items()}
        client_id, client_secret = oauth2.client_id, secrets.fill(oauth2.client_secret)
        if oauth2.auth == "body":
            form |= {"client_id": client_id, "client_secret": client_secret}
        else:
            basic = quote_plus(client_id), quote_plus(client_secret)
            secrets.add_basic(*basic)
            self._headers.append(("authorization", f"Basic {b64encode(':'.join(basic).encode()).decode()}"))
        self._form = urlencode(form).encode()
        self._lock = asyncio.Lock()
        self._renew_at = 0.0
        self._failure: tuple[float, Interrupted] | None = None
        self.value = ""

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._renew_at

    async def replace(self, old_value: str) -> None:
        async with self._lock:
            if self._failure and time.monotonic() < self._failure[0]:
                raise self._failure[1]  # The threads that queued up do not each ask again.
            if self.value == old_value:
                try:
                    await self._fetch()
                except Interrupted as failure:
                    self._failure = time.monotonic() + _SHARE_FAILURE_S, failure
                    raise

    def close(self) -> None:
        self._transport.close()

    async def _fetch(self) -> None:
        asked_at = time.monotonic()
        reply = await self._transport.exchange("POST", self._url, self._headers, self._form)
        if not isinstance(reply, Reply):
            failure = reply.interruption() if isinstance(reply, NoConnection) else None
            raise Interrupted(
                failure.trouble if failure else Trouble.BUSY, f"no answer from token_url: {reply.reason}"
            )
        try:
            grant = msgspec.json.decode(reply.body.decode(errors="replace"), type=_Grant, strict=False)
        except (msgspec.DecodeError, RecursionError):
            raise self._refusal(reply, None) from None
        if grant.error:
            words = ": ".join(map(str, filter(None, (grant.error, grant.error_description))))
            raise self._refusal(reply, words)
        token = grant.access_token
        if reply.status != 200 or not (token and HEADER_VALUE.fullmatch(token)):
            raise self._refusal(reply, None)
        self._secrets.add_token(token)
        self._renew_at = asked_at + (grant.expires_in or float("inf")) * _RENEW_AT_SHARE_OF_LIFE
        self.value = token

    def _refusal(self, reply: Reply, words: str | None) -> Interrupted:
        is_passing = reply.status >= 500 or reply.status in (408, 429)
        said = "".join(filter(str.isprintable, self._secrets.scrub(words or "no access_token")[:500]))
        reason = f"token_url answered {reply.status} ({said})"
        return Interrupted(Trouble.BUSY if is_passing else Trouble.UNAUTHORIZED, reason)
