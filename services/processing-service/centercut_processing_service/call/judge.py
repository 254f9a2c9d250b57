"""What an exchange with the online service means: a verdict on its record, or an end to the chunk."""

from centercut_processing_service.call.allowance import wait_asked_by
from centercut_processing_service.call.transport import Exchange, NoAnswer, NoConnection
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.replies import Verdict
from centercut_shared.replies.content import Reply
from centercut_shared.replies.judge import NOT_TAKEN, Judge


class CallJudge(Judge):
    def of_exchange(self, exchange: Exchange, sent: bytes = b"") -> Verdict:
        """Raises `Interrupted` if the service did not take the call."""
        if isinstance(exchange, NoConnection):
            raise exchange.interruption()
        if isinstance(exchange, NoAnswer):
            return Verdict("in_doubt", None, exchange.reason, exchange.code)
        verdict = self.verdict(exchange, sent)
        if verdict.state in NOT_TAKEN:
            raise self.interruption(exchange, verdict)
        if verdict.state == "in_doubt":
            verdict.retry_after_s = wait_asked_by(exchange.headers)
        return verdict

    def interruption(self, reply: Reply, verdict: Verdict) -> Interrupted:
        """For a verdict that is `NOT_TAKEN`."""
        if verdict.state == "redirected":
            target = self.keeper.text(_redirect_target(reply, self._service.url))[:500]
            return Interrupted(Trouble.MISCONFIGURED, f"the url is redirected ({reply.status}) to {target}")
        return _not_taken(reply, Trouble(verdict.state))


def _not_taken(reply: Reply, trouble: Trouble) -> Interrupted:
    if trouble == Trouble.BUSY:
        return Interrupted(trouble, f"HTTP {reply.status}", wait_asked_by(reply.headers))
    return Interrupted(trouble, f"the online service answered {reply.status}")


def _redirect_target(reply: Reply, url_template: str) -> str:
    """Viewers read a reason, so it has no query, and none of what the record put into the path."""
    location = (reply.headers.get("location") or "no Location").partition("?")[0]
    filled_in = set(reply.url.partition("?")[0].split("/")) - set(url_template.partition("?")[0].split("/"))
    return "/".join("…" if segment in filled_in else segment for segment in location.split("/"))
