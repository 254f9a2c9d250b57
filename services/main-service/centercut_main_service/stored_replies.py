"""Judges stored replies again: to settle the doubts that a new rule covers, and to propose that rule."""

import re
from collections.abc import Iterable

from asyncpg import Record

from centercut_shared.contracts.execution import Reason, ReasonCode
from centercut_shared.contracts.job import Job, decimals_of
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.replies import ReplyRule, UnclearReply, Verdict
from centercut_shared.formats import exact_json
from centercut_shared.ledger import unclear
from centercut_shared.platform.database import Connection
from centercut_shared.replies.judge import Judge
from centercut_shared.replies.keeping import stored_reply
from centercut_shared.requests.building import Requests
from centercut_shared.requests.template import Surroundings, UnfitRecord

_CURRENCY = "SELECT currency FROM acceptances WHERE id = $1"
_PLAIN_IN_YAML = re.compile(r"(?!null$)[A-Za-z/][\w/.@~-]*")


class StoredReplies:
    """The replies of one execution, as the given definitions judge them."""

    def __init__(self, execution: Record, job: Job, service: OnlineService, currency: str | None) -> None:
        self.judge = Judge(service, job)
        currency = currency or job.currency
        around = Surroundings(None, execution["processing_date"], decimals_of(currency) if currency else None)
        self._requests = Requests(service, job, around)

    @classmethod
    async def of(
        cls, transaction: Connection, execution: Record, job: Job, service: OnlineService
    ) -> "StoredReplies":
        return cls(execution, job, service, await transaction.fetchval(_CURRENCY, execution["acceptance_id"]))

    def verdict(self, stored: Record) -> Verdict | None:
        return self.judge.verdict_on_stored(stored["http_status"], stored["response"], self.sent(stored))

    def sent(self, stored: Record) -> bytes:
        """The body of the record's request, but for its secrets and its key."""
        try:
            return self._requests.of(stored["seq"], "", stored["body"]).body
        except UnfitRecord:
            return b""

    def kinds(self, doubts: Iterable[Record]) -> list[UnclearReply]:
        """One example for each code and rule, the commonest first."""
        found: dict[tuple[str | None, str], UnclearReply] = {}
        for doubt in doubts:
            if (verdict := self.verdict(doubt)) and verdict.is_unclear:
                reply = stored_reply(doubt["http_status"], doubt["response"])
                rule = self.judge.rule_to_add(reply, self.sent(doubt))
                example = {name: doubt[name] for name in ("seq", "http_status", "response")}
                kind = UnclearReply(
                    records=0, error_code=verdict.error_code or "", rule_to_add=rule, **example
                )
                found.setdefault((verdict.error_code, repr(rule)), kind).records += 1
        return sorted(found.values(), key=lambda kind: -kind.records)


async def judge_again(transaction: Connection, execution: Record, plan: Plan, after_seq: int) -> int:
    """Settles what the plan can of one page of doubts. Returns the seq to go on after, or 0 at the end."""
    if not (doubts := await unclear.page(transaction, execution["id"], after_seq)):
        return 0
    replies, settlements = await StoredReplies.of(transaction, execution, plan.job, plan.service), []
    for doubt in doubts:
        verdict = replies.verdict(doubt)
        if verdict is None or verdict.state not in ("succeeded", "accepted", "failed"):
            continue
        is_failure, code = verdict.state == "failed", verdict.error_code
        # The stored reply is that to the first call. A resend may have been applied all the same.
        if not (is_failure and doubt["may_have_been_resent"]):
            holds = is_failure and plan.holds_key(code)
            settlements.append(unclear.Settlement(doubt["seq"], verdict.state, code, verdict.captured, holds))
    await unclear.settle(transaction, execution["id"], settlements)
    return int(doubts[-1]["seq"]) if len(doubts) == unclear.PAGE_RECORDS else 0


async def explained(transaction: Connection, execution: Record, plan: Plan, reason: Reason) -> Reason:
    """The reason for a stop, with the commonest unclear reply and its rule, if it has left any in doubt.

    Viewers and notifiers get a reason, so it quotes only the value that the rule is about.
    """
    if not (doubts := await unclear.page(transaction, execution["id"])):
        return reason
    replies = await StoredReplies.of(transaction, execution, plan.job, plan.service)
    if not (kinds := replies.kinds(doubts)):
        return reason
    kind, rule = kinds[0], kinds[0].rule_to_add
    seen = f"Record {kind.seq} got HTTP {kind.http_status}"
    if rule:
        seen += f" with {rule.field}" + (f" = {exact_json.dumps(rule.equals)}" if rule.equals else "")
        advice = f"If such a reply books nothing, add to the online service's replies: {_as_yaml(rule)}"
    else:
        advice = (
            "If that is the service's own way to say that it is done, add to the online service's replies: "
            f"{{status: {kind.http_status}, is: succeeded}}"
        )
    text = f"{seen} ({kind.error_code}). {advice}. A resume judges these replies again, and resends none"
    if reason.code == ReasonCode.IN_DOUBT:
        return Reason(ReasonCode.UNCLEAR_REPLIES, f"unclear replies left records in doubt. {text}")
    return Reason(reason.code, f"{reason.text}. {text}")


def _as_yaml(rule: ReplyRule) -> str:
    def spelled(value: object) -> str:
        return (
            value if isinstance(value, str) and _PLAIN_IN_YAML.fullmatch(value) else exact_json.dumps(value)
        )

    return "{" + ", ".join(f"{name}: {spelled(value)}" for name, value in rule.to_document().items()) + "}"
