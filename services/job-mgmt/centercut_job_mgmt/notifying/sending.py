"""The messages that a notifier gets, and how one is sent. No error quotes the URL, or the receiver."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Sequence
from textwrap import shorten
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx

from centercut_shared.formats.placeholders import SECRET
from centercut_shared.platform.secrets import MissingSecret, Secrets

if TYPE_CHECKING:
    from apprise import NotifyBase

Message = dict[str, Any]

# Chats cut or refuse a text of some thousand characters.
MAX_LINES = 10
MAX_JOBS_LENGTH = 1000
TIMEOUT_S = 10
# Apprise escapes some signs, and some services count the title too.
_ROOM_FOR_MARKUP = 100
_LEAST_TEXT = 60
# A variable that stands for a user's name or a password alone.
_CREDENTIAL = re.compile(
    rf"(?<=://){SECRET.pattern}(?=:[^/]*@)|(?<=:){SECRET.pattern}(?=@)|(?<=[?&]pass=){SECRET.pattern}"
)

# Apprise's warnings may hold parts of a URL.
logging.getLogger("apprise").propagate = False


class Undelivered(Exception):
    pass


def digest(items: Sequence[Message], admin_url: str) -> Message:
    kinds = Counter(item["kind"].replace("_", " ") for item in items)
    subject = f"{len(items)} items ({', '.join(f'{count} {kind}' for kind, count in kinds.most_common())})"
    lines = [item["text"] for item in items[:MAX_LINES]]
    if rest := items[MAX_LINES:]:
        jobs = shorten(
            ", ".join(sorted({item["job_id"] for item in rest if item["job_id"]})), MAX_JOBS_LENGTH
        )
        lines.append(f"And {len(rest)} more{f', of {jobs}' if jobs else ''}. {admin_url}")
    text = "\n".join([f"{subject}:", *lines])
    return {"kind": "digest", "subject": subject, "text": text, "link": admin_url, "items": list(items)}


def trial(notifier: str, admin_url: str) -> Message:
    text = f"This is a test of centercut's notifier {notifier}. Nothing needs doing. {admin_url}"
    return {"kind": "test", "subject": f"notifier {notifier}", "text": text, "link": admin_url}


def _title_of(message: Message) -> str:
    return f"[centercut] {message['kind'].replace('_', ' ').capitalize()}: {message['subject']}"


async def send(url: str, message: Message) -> None:
    try:
        url = _filled(url)
    except MissingSecret as error:
        raise Undelivered(f"{error} in job-mgmt") from None
    if _is_webhook(url):
        await _post(url, message)
    else:
        await asyncio.to_thread(_notify, url, message)


def _filled(url: str) -> str:
    """The URL with its secrets. A password's signs are escaped, but for those that are so already."""
    secrets = Secrets()
    return secrets.fill(_CREDENTIAL.sub(lambda found: quote(secrets.fill(found[0]), safe="%"), url))


async def check(url: str) -> None:
    """Raises `Undelivered` for a URL that nothing could ever be sent to."""
    if _is_webhook(url):
        _parse(url)
    else:
        await asyncio.to_thread(_service_at, url)


def _is_webhook(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        raise Undelivered("the URL is not valid") from None
    if not parsed.host or not 0 < (parsed.port or 80) < 2**16:
        raise Undelivered("the URL has no valid host and port")
    return parsed


async def _post(url: str, message: Message) -> None:
    target = _parse(url)
    is_local = target.host in ("127.0.0.1", "localhost", "::1")
    try:
        async with (
            asyncio.timeout(TIMEOUT_S),
            httpx.AsyncClient(timeout=None, trust_env=not is_local) as client,
            client.stream("POST", target, json=message) as response,
        ):
            if not response.is_success:
                raise Undelivered(f"the receiver answered {response.status_code}")
    except TimeoutError:
        raise Undelivered(f"the receiver did not answer in {TIMEOUT_S} s") from None
    except httpx.HTTPError as error:
        raise Undelivered(f"the call failed ({type(error).__name__})") from None


def _service_at(url: str) -> "NotifyBase":
    from apprise import Apprise  # Here, since it loads some hundred plugins.

    service = Apprise.instantiate(url)
    if service is None:
        raise Undelivered("the URL is neither http(s) nor one that Apprise can use")
    return service


def _notify(url: str, message: Message) -> None:
    from apprise import Apprise, NotifyType, OverflowMode

    service, title = _service_at(url), _title_of(message)
    # Apprise cuts nothing by default, and a receiver would refuse a long message at every try.
    if service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.TRUNCATE
    # Pagers file mere information away, or get no request for it at all. So the test is a failure too.
    is_good_news = all(item["kind"] == "completed" for item in message.get("items", [message]))
    severity = NotifyType.INFO if is_good_news else NotifyType.FAILURE
    text = _within(message, service.body_maxlen - len(title) - _ROOM_FOR_MARKUP)
    if not Apprise(service).notify(text, title, severity, body_format="text", timeout=3 * TIMEOUT_S):
        raise Undelivered("its service could not be reached, or refused the message")


def _within(message: Message, length: int) -> str:
    """The message's text. Where that is too long, its beginning and its link, which leads to the rest."""
    text, ending = str(message["text"]), f"... {message['link']}"
    return text if len(text) <= length else text[: max(length - len(ending), _LEAST_TEXT)] + ending
