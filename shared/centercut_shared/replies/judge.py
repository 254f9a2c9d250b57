"""What a reply means for its record: by the service's rules, then its lists of codes, then the defaults."""

from collections.abc import Callable

from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.replies import ReplyRule, Verdict
from centercut_shared.replies.content import Page, Path, Reply, path_of, pointer_to, text_of
from centercut_shared.replies.keeping import Keeper, stored_reply
from centercut_shared.replies.rules import Rule, rules_of_call, rules_of_follow_up
from centercut_shared.replies.signs import PAGE, UNCLEAR, UNREADABLE, Signs

NO_CODE = "NO_RESULT_CODE"
# Verdicts that are no outcome: the service did not take the call.
NOT_TAKEN = frozenset({"busy", "unauthorized", "redirected"})
TAKEN = ("succeeded", "accepted")


class Judge:
    def __init__(self, service: OnlineService, job: Job | None, scrub: Callable[[str], str] = str) -> None:
        self.keeper = Keeper(service, scrub)
        self.signs = Signs(service, takes_back=bool(job and job.undoes))
        self._service = service
        self._rules = rules_of_call(service)
        self._result_rules = rules_of_follow_up(service)
        self._code_path = path_of(service.code_field)
        # Being listed is then a sign of a refusal, unless a status of its own says otherwise.
        self._lists_failures = (
            service.batch and service.batch.lists_only_failures and not service.batch.status
        )
        self._codes_to_reprocess = frozenset(job.reprocess_error_codes if job else ())

    def verdict(self, reply: Reply, sent: bytes = b"") -> Verdict:
        """`sent` is the body of the request, or the record's item in a batch."""
        verdict, keeper = self._judge(reply, sent), self.keeper
        verdict.http_status = reply.status
        verdict.response = keeper.reply(reply, to_judge_again=verdict.is_unclear)
        if keeper.captures:
            verdict.captured = keeper.captured(reply)
        if verdict.state not in TAKEN:
            verdict.error_code = keeper.code(verdict.error_code or f"HTTP_{reply.status}")
        return verdict

    def result(self, reply: Reply) -> Verdict | None:
        """What an answer to a follow-up call says of its record; None if no rule knows."""
        if (rule := self.rule_for(reply, of_follow_up=True)) is None:
            verdict = self._by_status(reply)
            return verdict if verdict.state in NOT_TAKEN else None
        verdict = self._by_rule(reply, rule)
        verdict.http_status, verdict.response = reply.status, self.keeper.reply(reply)
        verdict.error_code = verdict.error_code and self.keeper.code(verdict.error_code)
        return verdict

    def verdict_on_stored(self, status: int, response: str, sent: bytes = b"") -> Verdict | None:
        """None if what was stored is not enough: it has no headers, and may be cut or garbled."""
        reply = stored_reply(status, response)
        rule = self.rule_for(reply)
        if self._rules.reads_headers_before(status, rule):
            return None
        verdict = self.verdict(reply, sent)
        return verdict if rule or reply.content.has_fields or not response or verdict.is_unclear else None

    def rule_for(self, reply: Reply, *, of_follow_up: bool = False) -> Rule | None:
        rule = (self._result_rules if of_follow_up else self._rules).first_match(reply)
        return rule if isinstance(rule, Rule) else None

    def rule_to_add(self, reply: Reply, sent: bytes = b"") -> ReplyRule | None:
        """The rule that would settle an unclear reply, if the service books nothing with such a reply.

        It names the status: a gateway's 504 may have an `error` too, and proves nothing.
        """
        if not self._judge(reply, sent).is_unclear:
            return None
        sign = self.signs.in_reply(reply, sent)
        path, value = (sign.path, sign.value) if sign and sign.code else (None, None)
        if self._service.success_codes and (code := self.code_in(reply)):
            path, value = self._code_path, code
        if path is None:
            return None
        condition = {"exists": True} if value is None else {"equals": self.keeper.text(value)}
        field = self.keeper.text(pointer_to(path))
        return ReplyRule.model_validate({"status": reply.status, "field": field, **condition, "is": "failed"})

    def code_in(self, reply: Reply, path: Path | None = None) -> str | None:
        return text_of(reply.content.at(self._code_path if path is None else path)) or None

    def _by_rule(self, reply: Reply, rule: Rule) -> Verdict:
        if rule.meaning in TAKEN:
            return Verdict(rule.meaning, by_rule=True)
        code = self.code_in(reply, rule.code_path) or (text_of(rule.value_in(reply)) if rule.values else None)
        return Verdict(rule.meaning, error_code=code, by_rule=True)

    def _judge(self, reply: Reply, sent: bytes) -> Verdict:
        rule = self._rules.first_match(reply)
        if isinstance(rule, Rule):
            return self._by_rule(reply, rule)
        if rule == "unreadable":
            code = PAGE if isinstance(reply.content, Page) else UNREADABLE
            return _unclear(NO_CODE if self._service.success_codes else code)
        return self._of_2xx(reply, sent) if 200 <= reply.status < 300 else self._by_status(reply)

    def _of_2xx(self, reply: Reply, sent: bytes) -> Verdict:
        service = self._service
        code = self.code_in(reply) if service.success_codes or self._codes_to_reprocess else None
        if code in self._codes_to_reprocess:
            return Verdict("failed", error_code=code, by_rule=True)
        sign = self.signs.in_reply(reply, sent)
        if sign.code is None if sign else reply.status == 202:
            return Verdict("accepted")
        if code and service.failure_codes == "*":
            return Verdict("failed", error_code=code, by_rule=True)
        if service.success_codes:
            return _unclear(code or NO_CODE)
        if sign or self._lists_failures:
            return _unclear(sign.code if sign else UNCLEAR)
        return Verdict("succeeded")

    def _by_status(self, reply: Reply) -> Verdict:
        status = reply.status
        if status in (401, 429):
            return Verdict("unauthorized" if status == 401 else "busy")
        if status in (301, 307, 308):
            return Verdict("redirected")
        # With 408 and 499 someone gave up waiting. With 409 the key's first call is still at work.
        is_open = status in (408, 499) or (status == 409 and self._service.idempotent)
        if 400 <= status < 500 and not is_open:
            code = self.code_in(reply)
            return Verdict("failed", error_code=code, is_bare=code is None)
        return Verdict("in_doubt")


def _unclear(code: str | None) -> Verdict:
    return Verdict("in_doubt", error_code=code, is_unclear=True)
