"""Conditions on a reply, prepared once. An online service's short forms compile into the same rules."""

from collections.abc import Collection, Sequence
from typing import Literal

from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.replies import Conditions, ReplyRule, ResultRule
from centercut_shared.replies.content import Reply, is_false, path_of, text_of

SUCCESSFUL = range(200, 300)


class Matcher:
    def __init__(self, conditions: Conditions) -> None:
        self.statuses = conditions.statuses
        self.header = conditions.header and conditions.header.lower()
        self.path = None if conditions.field is None else path_of(conditions.field)
        self.values = conditions.values and frozenset(conditions.values)
        self._must_exist = conditions.exists is not False
        self._false_exists = True

    def matches(self, reply: Reply, values: Collection[str] | None) -> bool:
        """All but the status. `values` are those of `equals`, which an inquiry fills in first."""
        if self.header is None and self.path is None:
            return True
        value = self.value_in(reply)
        if values:
            return text_of(value) in values
        if self._must_exist:
            return value is not None and (self._false_exists or not is_false(value))
        # A sign-in page lacks `errors` too.
        return value is None and (self.path is None or reply.content.has_fields)

    def value_in(self, reply: Reply) -> object:
        if self.path is not None:
            return reply.content.at(self.path)
        return reply.headers.get(self.header or "")


class Rule(Matcher):
    def __init__(self, rule: ReplyRule | ResultRule, code_field: str) -> None:
        super().__init__(rule)
        self.definition = rule
        self.meaning = rule.meaning
        # A success may say `"error": false`. Taken for a refusal, its record would be sent again.
        self._false_exists = rule.meaning in ("succeeded", "accepted") or self.path is None
        self.code_path = path_of(code_field if rule.code_field is None else rule.code_field)


class Rules:
    """A list of rules, of which the first that matches decides."""

    def __init__(self, rules: Sequence[ReplyRule | ResultRule], code_field: str, statuses: range) -> None:
        """A rule that names no status is for these `statuses`."""
        self._by_status: dict[int, list[Rule]] = {}
        for rule in (Rule(rule, code_field) for rule in rules):
            for status in rule.statuses or statuses:
                self._by_status.setdefault(status, []).append(rule)

    def first_match(self, reply: Reply) -> Rule | Literal["unreadable"] | None:
        """A rule about a field cannot be tried on a 2xx that has no fields. It might have matched, so after
        it only a rule about the whole text can decide.
        """
        is_unread = False
        for rule in self._by_status.get(reply.status, ()):
            if (rule.path == () or not is_unread) and rule.matches(reply, rule.values):
                return rule
            if rule.path and reply.status < 300 and not reply.content.has_fields and reply.body.strip():
                is_unread = True
        return "unreadable" if is_unread else None

    def reads_headers_before(self, status: int, decisive: Rule | None) -> bool:
        rules = self._by_status.get(status, [])
        return any(rule.header for rule in (rules[: rules.index(decisive) + 1] if decisive else rules))


def rules_of_call(service: OnlineService) -> Rules:
    return Rules([*service.replies, *_short_forms(service)], service.code_field, range(200, 600))


def rules_of_follow_up(service: OnlineService) -> Rules:
    """A gateway's error may say `"status": "failed"` too. Taken for the result, it would pay twice."""
    return Rules(service.follow_up.replies if service.follow_up else [], service.code_field, SUCCESSFUL)


def _short_forms(service: OnlineService) -> list[ReplyRule]:
    # `rejected_statuses` has never turned an expired token or a rate limit into failures.
    rejected = [status for status in service.rejected_statuses if status not in (401, 429)]
    forms: list[dict[str, object]] = [
        {"status": service.busy_statuses, "is": "busy"},
        {"status": rejected, "is": "failed"},
    ]
    for meaning, codes in (("succeeded", service.success_codes), ("failed", service.failure_codes)):
        if codes and isinstance(codes, list):
            forms.append(
                {"status": [*SUCCESSFUL], "field": service.code_field, "equals": codes, "is": meaning}
            )
    return [ReplyRule.model_validate(form) for form in forms if form["status"]]
