"""OAuth2 client credentials: one access token for all of an execution's threads on this node."""

import asyncio
import json
import time
from urllib.parse import quote_plus

from pyreqwest.client import Client
from pyreqwest.request import RequestBuilder

from centercut_processing_service.call.transport import NoConnection, exchange
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.addresses import HEADER_VALUE
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.online_service import OAuth2
from centercut_shared.platform.secrets import Secrets
from centercut_shared.replies.content import Reply

_RENEW_AT_SHARE_OF_LIFE = 0.75
_SHARE_FAILURE_S = 0.1


class AccessToken:
    def __init__(self, oauth2: OAuth2, client: Client, secrets: Secrets) -> None:
        self._client = client
        self._secrets = secrets
        self._url = secrets.fill_url(oauth2.token_url)
        self._form = {"grant_type": "client_credentials"} | ({"scope": oauth2.scope} if oauth2.scope else {})
        self._form |= {name: secrets.fill(value) for name, value in oauth2.params.items()}
        client_id, client_secret = oauth2.client_id, secrets.fill(oauth2.client_secret)
        self._basic: tuple[str, str] | None = None
        if oauth2.auth == "body":
            self._form |= {"client_id": client_id, "client_secret": client_secret}
        else:
            self._basic = quote_plus(client_id), quote_plus(client_secret)
            secrets.add_basic(*self._basic)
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

    async def close(self) -> None:
        await self._client.close()

    async def _fetch(self) -> None:
        from oauthlib.oauth2 import OAuth2Error
        from oauthlib.oauth2.rfc6749.parameters import parse_token_response

        asked_at = time.monotonic()
        reply = await exchange(self._request())
        if not isinstance(reply, Reply):
            failure = reply.interruption() if isinstance(reply, NoConnection) else None
            raise Interrupted(
                failure.trouble if failure else Trouble.BUSY, f"no answer from token_url: {reply.reason}"
            )
        try:
            grant = parse_token_response(_without_empty_fields(reply.body))
        except OAuth2Error as error:
            words = ": ".join(map(str, filter(None, (error.error, error.description))))
            raise self._refusal(reply, None if error.error == "missing_token" else words) from None
        except (ValueError, TypeError, AttributeError, RecursionError):  # It is no object, or a strange one.
            raise self._refusal(reply, None) from None
        token = grant["access_token"]
        if reply.status != 200 or not (isinstance(token, str) and token and HEADER_VALUE.fullmatch(token)):
            raise self._refusal(reply, None)
        self._secrets.add_token(token)
        self._renew_at = asked_at + grant.get("expires_in", float("inf")) * _RENEW_AT_SHARE_OF_LIFE
        self.value = token

    def _request(self) -> RequestBuilder:
        request = self._client.post(self._url).form(self._form)
        return request.basic_auth(*self._basic) if self._basic else request

    def _refusal(self, reply: Reply, words: str | None) -> Interrupted:
        is_passing = reply.status >= 500 or reply.status in (408, 429)
        said = "".join(filter(str.isprintable, self._secrets.scrub(words or "no access_token")[:500]))
        reason = f"token_url answered {reply.status} ({said})"
        return Interrupted(Trouble.BUSY if is_passing else Trouble.UNAUTHORIZED, reason)


def _without_empty_fields(answer: bytes) -> str:
    """Some servers write `"error": null` beside a token, which oauthlib takes for a refusal."""
    fields = json.loads(answer.decode(errors="replace"))
    return json.dumps({name: value for name, value in fields.items() if value})
