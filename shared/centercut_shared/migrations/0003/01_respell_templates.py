"""Rewrites the online services and plans of 0.1.0 in today's form, so that they send the same bytes.

To 0.1.0, braces in headers and inside a body's strings were plain text. A service in today's
syntax has the mark `template_syntax`. 0.2.0 leaves the mark out only where both syntaxes agree.
"""

import re
from typing import Any

_MARK: dict[str, Any] = {"template_syntax": 2}
_FIELD = re.compile(r"\{([^{}]+)\}")
_IN_PATH = re.compile(r"\{([^{}/]+)\}|[{}]")
_IN_QUERY = re.compile(r"\{([^{}]+)\}|[{}]")
_IN_HEADER = re.compile(r"\$\{(CENTERCUT_SECRET_[A-Za-z0-9_]+)\}|[{}]")

_NEXT_PLANS = "SELECT id, plan FROM executions WHERE id > $1 AND plan IS NOT NULL ORDER BY id LIMIT 500"


async def apply(transaction: Any) -> None:
    services = await transaction.fetch("SELECT code, spec FROM online_services")
    await transaction.executemany(
        "UPDATE online_services SET spec = $2 WHERE code = $1",
        [(code, _service(spec)) for code, spec in services if _is_unmarked(spec)],
    )
    last_id = 0
    while plans := await transaction.fetch(_NEXT_PLANS, last_id):
        await transaction.executemany(
            "UPDATE executions SET plan = $2 WHERE id = $1",
            [(number, _plan(plan)) for number, plan in plans if _is_unmarked(plan["service"])],
        )
        last_id = plans[-1]["id"]


def _is_unmarked(service: dict[str, Any]) -> bool:
    return not _MARK.items() <= service.items()


def _plan(plan: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 always used all threads. Its form of idempotency key stays, or a doubt would be resent as new."""
    job = plan["job"] | {"pace": "fixed"}
    return plan | {"job": job, "service": _service(plan["service"]), "uuid_keys": False}


def _service(stored: dict[str, Any]) -> dict[str, Any]:
    service = stored | _MARK
    for name in ("url", "inquiry_url"):
        if service.get(name):
            service[name] = _url(service[name], knows_key=name == "inquiry_url")
    if "headers" in service:
        service["headers"] = {name: _header(value) for name, value in service["headers"].items()}
    if "body" in service:
        service["body"] = _body(service["body"])
    return service


def _placeholder(name: str) -> str:
    is_plain = name != "idempotency_key" and name == name.strip() and not name.startswith("record:")
    return f"{{{name}}}" if is_plain else f"{{record:{name}}}"


def _url(url: str, *, knows_key: bool) -> str:
    def respell(braces: re.Match[str]) -> str:
        if braces[1] is None:
            return braces[0] * 2
        return braces[0] if knows_key and braces[1] == "idempotency_key" else _placeholder(braces[1])

    path, question_mark, query = url.partition("?")
    return _IN_PATH.sub(respell, path) + question_mark + _IN_QUERY.sub(respell, query)


def _header(value: str) -> str:
    return _IN_HEADER.sub(lambda braces: braces[0] if braces[1] else braces[0] * 2, value)


def _body(body: object) -> object:
    if isinstance(body, str):
        field = _FIELD.fullmatch(body)
        return _placeholder(field[1]) if field else body.replace("{", "{{").replace("}", "}}")
    if isinstance(body, dict):
        return {name: _body(part) for name, part in body.items()}
    return [_body(part) for part in body] if isinstance(body, list) else body
