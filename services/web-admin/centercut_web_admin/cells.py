"""A record's fields as text. No number is parsed, so each keeps its digits."""

import msgspec

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_string = msgspec.json.Decoder(str).decode


def cells_of(record: msgspec.Raw) -> dict[str, str]:
    return {name: _text(bytes(value)) for name, value in _fields(record).items()}


def _text(value: bytes) -> str:
    return _string(value) if value.startswith(b'"') else value.decode()
