"""Tries each step on the way to an online service, with the client that its records would take."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from centercut_processing_service.call.line import Line
from centercut_processing_service.call.transport import NoConnection
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.node import Check
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats import exact_json
from centercut_shared.formats.placeholders import SECRET
from centercut_shared.platform.secrets import MissingSecret, Secrets
from centercut_shared.replies.content import Reply

_STEP_TIMEOUT_S = 10


class Prober:
    def __init__(self, service: OnlineService) -> None:
        self._service = service.model_copy(update={"timeout_s": min(service.timeout_s, _STEP_TIMEOUT_S)})
        self._secrets = Secrets()
        self._line: Line | None = None
        self._is_https = urlsplit(service.url).scheme == "https"
        # Behind a proxy, the service's name is the proxy's to find.
        first = urlsplit(re.sub("//.*@", "//", service.proxy) if service.proxy else service.url)
        self._host, self._port = first.hostname, first.port or (443 if first.scheme == "https" else 80)

    async def run(self) -> list[Check]:
        service = self._service
        steps = {"secrets": self._read_secrets, "name": self._resolve, "connection": self._connect}
        if self._is_https or service.proxy:
            steps["tls" if self._is_https else "proxy"] = self._knock
        if service.oauth2:
            steps["token"] = self._get_token
        checks = []
        try:
            for name, step in steps.items():
                checks.append(await self._check(name, step))
                if not checks[-1].ok:
                    break
        finally:
            if self._line:
                self._line.close()
        return checks

    async def _check(self, name: str, step: Callable[[], Awaitable[str]]) -> Check:
        try:
            async with asyncio.timeout(2 * _STEP_TIMEOUT_S):
                text, ok = await step(), True
        except (Interrupted, MissingSecret, OSError, UnicodeError) as error:
            text, ok = str(error) or "no answer in time", False
        return Check(name=name, ok=ok, text=self._secrets.scrub(text))

    async def _read_secrets(self) -> str:
        variables = sorted(set(SECRET.findall(exact_json.dumps(self._service.to_document()))))
        for variable in variables:
            self._secrets.read(variable)
        return f"set: {', '.join(variables)}" if variables else "none is used"

    async def _resolve(self) -> str:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(self._host, self._port)
        except OSError as error:
            raise OSError(f"{self._host} is not found: {error.strerror}") from None
        return f"{self._host} is {', '.join(sorted({str(address[4][0]) for address in found}))}"

    async def _connect(self) -> str:
        where = f"{'the proxy at ' if self._service.proxy else ''}{self._host}:{self._port}"
        try:
            _, writer = await asyncio.open_connection(self._host, self._port)
        except OSError as error:
            raise OSError(f"{where} takes no connection: {error}") from None
        writer.close()
        return f"{where} takes connections"

    async def _knock(self) -> str:
        line = self._open_line()
        await line.check_certificate()
        answer = await line.knock()
        if isinstance(answer, NoConnection):
            raise answer.interruption()
        if not isinstance(answer, Reply):
            raise OSError(f"no answer: {answer.reason}")
        if self._is_https:
            return "each side accepts the other"
        # In the clear, only the status tells the proxy's own answer from the service's.
        if answer.status in (403, 407, 500, 502, 503, 504):
            raise OSError(f"the answer through the proxy was {answer.status}")
        return f"the service answers through it ({answer.status} to OPTIONS /)"

    async def _get_token(self) -> str:
        await self._open_line().get_ready()
        return "token_url grants one"

    def _open_line(self) -> Line:
        self._line = self._line or Line(self._service, {}, self._secrets)
        return self._line
