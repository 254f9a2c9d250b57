"""What an exchange with the online service means for its record."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from centercut_processing_service.call.content import Broken, Path, path_of, text_of
from centercut_processing_service.call.keeping import Keeper
from centercut_processing_service.call.rules import Rule, rules_by_status
from centercut_processing_service.call.transport import Exchange, NoAnswer, NoConnection, Reply
from centercut_processing_service.call.warning_signs import UNREADABLE, warning_sign
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.replies import Verdict

MAX_RETRY_AFTER_S = 86400.0
NO_CODE = "NO_RESULT_CODE"


class Judge:
    def __init__(self, service: OnlineService, keeper: Keeper) -> None:
        self._service = service
        self._keeper = keeper
        self._rules = rules_by_status(service)
        self._code_path = path_of(service.code_field)

    def verdict(self, exchange: Exchange) -> Verdict:
        """Raises `Interrupted` if the service did not take the call."""
        if isinstance(exchange, NoConnection):
            raise exchange.interruption()
        if isinstance(exchange, NoAnswer):
            return Verdict("in_doubt", None, exchange.reason, exchange.code)
        verdict, keeper = self._judge(exchange), self._keeper
        verdict.http_status = exchange.status
        verdict.response = keeper.text(exchange.body.decode(errors="replace"))
        if keeper.captures:
            verdict.captured = keeper.captured(exchange)
        if verdict.state != "succeeded":
            verdict.error_code = keeper.code(verdict.error_code or f"HTTP_{exchange.status}")
        if verdict.state == "in_doubt":
            verdict.retry_after_s = _wait_asked_by(exchange)
        return verdict

    def code_in(self, reply: Reply, path: Path | None = None) -> str | None:
        return text_of(reply.content.at(self._code_path if path is None else path)) or None

    def rule_denies(self, reply: Reply) -> bool:
        """Whether the first rule that matches says anything but "succeeded"."""
        matching = (rule for rule in self._rules.get(reply.status, ()) if rule.matches(reply, rule.values))
        return (rule := next(matching, None)) is not None and rule.meaning != "succeeded"

    def _judge(self, reply: Reply) -> Verdict:
        for rule in self._rules.get(reply.status, ()):
            if rule.matches(reply, rule.values):
                return self._by_rule(reply, rule)
            # The rule might have matched, so neither a later one nor the table may say "succeeded".
            if rule.path and reply.status < 300 and isinstance(reply.content, Broken):
                return Verdict("in_doubt", error_code=NO_CODE if self._service.success_codes else UNREADABLE)
        return self._of_2xx(reply) if 200 <= reply.status < 300 else self._by_status(reply)

    def _by_rule(self, reply: Reply, rule: Rule) -> Verdict:
        if rule.meaning == "succeeded":
            return Verdict("succeeded")
        if rule.meaning in ("busy", "unauthorized"):
            raise _not_taken(reply, Trouble(rule.meaning))
        code = self.code_in(reply, rule.code_path) or (text_of(rule.value_in(reply)) if rule.values else None)
        return Verdict(rule.meaning, error_code=code, by_rule=rule.meaning == "failed")

    def _of_2xx(self, reply: Reply) -> Verdict:
        if self._service.success_codes:
            code = self.code_in(reply)
            return Verdict("failed" if code else "in_doubt", error_code=code or NO_CODE)
        sign = warning_sign(reply)
        return Verdict("in_doubt", error_code=sign) if sign else Verdict("succeeded")

    def _by_status(self, reply: Reply) -> Verdict:
        status = reply.status
        if status in (401, 429):
            raise _not_taken(reply, Trouble.UNAUTHORIZED if status == 401 else Trouble.BUSY)
        if status in (301, 307, 308):
            target = self._keeper.text(_redirect_target(reply, self._service.url))[:500]
            raise Interrupted(Trouble.MISCONFIGURED, f"the url is redirected ({status}) to {target}")
        # With 408 and 499 someone gave up waiting. With 409 the key's first call is still at work.
        is_open = status in (408, 499) or (status == 409 and self._service.idempotent)
        if 400 <= status < 500 and not is_open:
            code = self.code_in(reply)
            return Verdict("failed", error_code=code, is_bare=code is None)
        return Verdict("in_doubt")


def _not_taken(reply: Reply, trouble: Trouble) -> Interrupted:
    if trouble == Trouble.BUSY:
        return Interrupted(trouble, f"HTTP {reply.status}", _wait_asked_by(reply))
    return Interrupted(trouble, f"the online service answered {reply.status}")


def _redirect_target(reply: Reply, url_template: str) -> str:
    """Viewers read a reason, so it has no query, and none of what the record put into the path."""
    location = (reply.headers.get("location") or "no Location").partition("?")[0]
    filled_in = set(reply.url.partition("?")[0].split("/")) - set(url_template.partition("?")[0].split("/"))
    return "/".join("…" if segment in filled_in else segment for segment in location.split("/"))


def _wait_asked_by(reply: Reply) -> float | None:
    """`Retry-After` is a number of seconds or a date."""
    if (retry_after := reply.headers.get("retry-after")) is None:
        return None
    with suppress(ValueError):
        return max(0.0, min(MAX_RETRY_AFTER_S, float(retry_after)))
    with suppress(ValueError, TypeError):
        wait = parsedate_to_datetime(retry_after) - datetime.now(UTC)
        return max(0.0, min(MAX_RETRY_AFTER_S, wait.total_seconds()))
    return None
