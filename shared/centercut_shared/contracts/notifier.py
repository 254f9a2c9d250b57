"""A notifier: where messages go, and which ones."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from centercut_shared.contracts.addresses import HIDDEN
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.base import Code, Document, JobId, Model
from centercut_shared.contracts.placeholders import SECRET

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


def _check_url(url: str) -> str:
    if not (_SCHEME.match(url) or SECRET.fullmatch(url)) or not url.isprintable():
        raise ValueError(
            "must begin with a scheme such as https:// or mailto://, or be ${CENTERCUT_SECRET_NAME}"
        )
    if "${" in SECRET.sub("", url):
        raise ValueError("may use only variables of the form ${CENTERCUT_SECRET_NAME}")
    return url


def hidden_url(url: str) -> str:
    """Even the host may be the secret."""
    scheme = _SCHEME.match(url)
    return f"{scheme[0]}{HIDDEN}" if scheme else url


class Notifier(Document):
    url: Annotated[str, StringConstraints(max_length=4096), AfterValidator(_check_url)]
    jobs: list[JobId] = Field(default_factory=list, max_length=1000, description="Empty: all.")
    kinds: list[AttentionKind] = Field(default_factory=list, description="Empty: all but `completed`.")


class NamedNotifier(Notifier):
    name: Code | None = None


class Delivery(Model):
    delivered: bool
    text: str
