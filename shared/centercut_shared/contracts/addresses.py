"""URLs and headers, as a definition may spell them."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, StringConstraints

from centercut_shared.contracts.problems import blaming
from centercut_shared.formats.placeholders import SECRET, parse

# Stands for a value that its reader may not see. A definition that holds it cannot be put back.
HIDDEN = "•••"

HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_OWN_HEADERS = re.compile(
    r"idempotency-key|x-log-level|x-centercut-.*|content-length|transfer-encoding", re.IGNORECASE
)
_PROXY = re.compile(rf"https?://(?:(?:{SECRET.pattern}|[\w.~%-]+):{SECRET.pattern}@)?([^@/?#]+)/?")
_ONLY_SECRETS = "may use only variables of the form ${CENTERCUT_SECRET_NAME}"


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    has_spaces = re.search(r"\s", re.sub(r"\{[^{}]+\}", "", url))
    if parts.scheme not in ("http", "https") or not parts.hostname or has_spaces:
        raise ValueError("must be an http:// or https:// URL with a host and no spaces")
    if "@" in parts.netloc:
        raise ValueError("must not hold credentials; put them in a header as ${CENTERCUT_SECRET_NAME}")
    if "{" in parts.netloc:
        raise ValueError("may take a placeholder in its path or query only")
    if "${" in SECRET.sub("", url):
        raise ValueError(_ONLY_SECRETS)
    if HIDDEN in url:
        raise ValueError(f"has {HIDDEN} in place of a value that only admins see")
    if parts.port == 0:  # Reading the port raises for one that is no number or out of range.
        raise ValueError("has no valid port")
    return url


def _check_proxy(url: str) -> str:
    if not (match := _PROXY.fullmatch(url)):
        raise ValueError("must be http://host:port, or http://user:${CENTERCUT_SECRET_NAME}@host:port")
    _check_url(f"http://{match[3]}")
    return url


def _check_header_templates(headers: dict[str, str]) -> dict[str, str]:
    own_text = {}
    for name, value in headers.items():
        with blaming(name):
            # A field's name is not sent, and may be in any script.
            own_text[name] = "".join(part if isinstance(part, str) else "{}" for part in parse(value))
    _check_headers(own_text)
    return headers


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(HEADER_NAME, name):
            raise ValueError(f"{name!r} is not a header name")
        if _OWN_HEADERS.fullmatch(name):
            raise ValueError(f"{name} is set by centercut")
        if not HEADER_VALUE.fullmatch(value):
            raise ValueError(f"the value of {name} must be one line of ASCII")
        if "${" in SECRET.sub("", value):
            raise ValueError(f"{name} {_ONLY_SECRETS}")
    return headers


def _check_reference(secret: str) -> str:
    if not SECRET.fullmatch(secret):
        raise ValueError("must be ${CENTERCUT_SECRET_NAME}, a variable on the nodes; it is never stored")
    return secret


def _check_template(template: str) -> str:
    parse(template)
    return template


# The same for every call: only secrets are filled in.
Url = Annotated[str, StringConstraints(max_length=4096), AfterValidator(_check_url)]
UrlTemplate = Annotated[Url, AfterValidator(_check_template)]
ProxyUrl = Annotated[str, StringConstraints(max_length=4096), AfterValidator(_check_proxy)]
SecretReference = Annotated[str, AfterValidator(_check_reference)]
Headers = Annotated[dict[str, str], AfterValidator(_check_headers)]
HeaderTemplates = Annotated[dict[str, str], AfterValidator(_check_header_templates)]
