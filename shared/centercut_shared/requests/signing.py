"""The headers that carry the HMAC of a request."""

import hmac
import time
from base64 import b64decode, b64encode
from binascii import hexlify, unhexlify
from functools import lru_cache
from urllib.parse import urlsplit

from centercut_shared.contracts.signing import Sign
from centercut_shared.formats.placeholders import KEY_NAME, RecordField, Secret, parse
from centercut_shared.requests.template import ReadSecret


class HmacSigner:
    def __init__(self, sign: Sign, read_secret: ReadSecret) -> None:
        """Raises ValueError if the key is not in its encoding. With no secrets, the signature is a sample."""
        assert sign.hmac
        assert sign.key
        self._over = _format_of(sign.over, read_secret)
        self._headers = [(name.lower(), _format_of(text, read_secret)) for name, text in sign.headers.items()]
        self._encode = hexlify if sign.encoding == "hex" else b64encode
        self._keyed = None
        if read_secret:
            key = _format_of(sign.key, read_secret) % {}
            if sign.key_encoding != "text":
                key = unhexlify(key) if sign.key_encoding == "hex" else b64decode(key, validate=True)
            self._keyed = hmac.new(key, digestmod=sign.hmac)

    def headers(self, method: str, url: str, body: bytes, key: str) -> list[tuple[str, str]]:
        """For a request that leaves now. `key` is its idempotency key."""
        now_ms = time.time_ns() // 1_000_000
        values = {
            b"timestamp": b"%d" % (now_ms // 1000),
            b"timestamp_ms": b"%d" % now_ms,
            b"method": method.encode(),
            b"path": _path_of(url),
            b"idempotency_key": key.encode(),
            b"body": body,
            b"signature": b"[signature]",
        }
        if self._keyed:
            mac = self._keyed.copy()
            mac.update(self._over % values)
            values[b"signature"] = self._encode(mac.digest())
        return [(name, (text % values).decode()) for name, text in self._headers]


def _format_of(template: str, read_secret: ReadSecret) -> bytes:
    """The template for the % operator, with its secrets filled in."""
    pieces = []
    for part in parse(template):
        if isinstance(part, Secret):
            part = read_secret(part.variable) if read_secret else f"${{{part.variable}}}"
        name = part.name if isinstance(part, RecordField) else KEY_NAME
        pieces.append(part.replace("%", "%%") if isinstance(part, str) else f"%({name})b")
    return "".join(pieces).encode()


@lru_cache(maxsize=16)
def _path_of(url: str) -> bytes:
    """As the request's first line has it. Cached, since most services have one URL for every record."""
    parts = urlsplit(url)
    return f"{parts.path or '/'}{parts.query and '?'}{parts.query}".encode()
