"""What a file waits for, each thing in words and with the buttons that move it on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from centercut_shared.contracts.attention import AttentionItem
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.execution import Cause, ReasonCode, Status
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.remedies import Action
from centercut_shared.contracts.replies import UnclearReply
from centercut_shared.contracts.results import OPEN_STATES
from centercut_web_admin.files.standing import Button, Standing
from centercut_web_admin.rendering import file_link, link, records
from centercut_web_admin.words import heading_of, sentence

_NO_NEW_ROUND = {
    ProblemCode.ROUND_UNFINISHED: "They can be re-registered once the present round has ended.",
    ProblemCode.ROUNDS_USED_UP: "The file has had all the rounds that its job allows. To send them again as "
    "they are, an admin must first raise the job's total rounds.",
    ProblemCode.CANCELLED: "The file is cancelled, so only a later file can send them.",
}


@dataclass(frozen=True)
class Wait:
    name: str
    tone: Literal["bad", "warn", "busy", "good", ""]
    title: str
    lines: Sequence[str | None] = ()
    buttons: Sequence[Button] = ()
    # The item of the attention list that stands for it.
    item: AttentionItem | None = None


@dataclass
class Waits:
    """The things that a file waits for, the most pressing first."""

    now: Standing
    is_admin: bool
    items: list[AttentionItem]
    unclear: Sequence[UnclearReply] = field(default_factory=list)

    def all(self) -> list[Wait]:
        if self.now.totals.purged:
            return [Wait("purged", "", "Its records have been purged", ["Its totals and its story stay."])]
        parts = self._doubts(), self._round(), self._failures(), self._results(), self._corrections()
        waits = [wait for part in parts for wait in part] or [self._nothing()]
        told = [wait.item for wait in waits]
        return [*(self._of_item(item) for item in self.items if item not in told), *waits]

    def _item(self, *kinds: Kind) -> AttentionItem | None:
        return next((item for item in self.items if item.kind in kinds), None)

    def _of_item(self, item: AttentionItem) -> Wait:
        run = [Button(f"Open run {item.run_id}", link("runs", item.run_id), "link")] if item.run_id else []
        return Wait(f"item-{item.id}", "warn", heading_of(item.kind), [item.advice], run, item)

    def _reconcile(self, text: str) -> Button:
        return Button(text, file_link(self.now.file, "reconcile"), "link", "primary")

    def _doubts(self) -> Iterator[Wait]:
        now = self.now
        if not (now.latest.counts.in_doubt and now.totals.counts.in_doubt):
            return
        lines = ["Check the service's own books. Do not pay them in another way until you know."]
        remedy = now.remedy(Action.RECONCILE)
        buttons = [self._reconcile(remedy.text)] if remedy else []
        buttons.append(
            Button("Look at the doubts", file_link(now.file, state="in_doubt") + "#records", "link")
        )
        if self.unclear:
            lines.append(
                "The service has answered, but no rule says what its reply means. An admin can add one."
            )
        for reply in self.unclear[:3] if self.is_admin else ():
            form = link(
                "edit", "online-services", now.job.online_service, execution=now.latest.id, seq=reply.seq
            )
            buttons.append(Button(f"Add a rule for the reply to record {reply.seq}", form, "link"))
        title = f"{now.worth_of('in_doubt')} may or may not have been applied"
        yield Wait("doubts", "warn", title, lines, buttons, self._item(Kind.IN_DOUBT))

    def _round(self) -> Iterator[Wait]:
        now, latest = self.now, self.now.latest
        if latest.status == Status.STOPPING:
            yield Wait("round", "busy", "It is stopping", ["The calls in flight finish first."])
        elif latest.status == Status.RUNNING:
            trial = now.steps.trial_ends_at
            title = f"A trial is running, and stops after {records(trial)}" if trial else "It is being sent"
            yield Wait("round", "busy", title, [sentence(latest.reason)], now.steering() + now.cancelling())
        elif now.is_waiting:
            yield self._waiting_round()

    def _waiting_round(self) -> Wait:
        now, latest = self.now, self.now.latest
        item = self._item(Kind.STOPPED, Kind.NOT_STARTED, Kind.AWAITING_APPROVAL)
        lines = [item.advice if item and item.kind == Kind.STOPPED else None]
        if latest.reason_code != ReasonCode.IN_DOUBT:  # That one only counts the doubts that there were.
            lines.append(sentence(latest.reason))
        if now.obstacle == ProblemCode.AWAITING_APPROVAL:
            title = "It waits for approval"
        elif latest.status == Status.REGISTERED:
            title = (
                "It waits to be started"
                if latest.round_no == 1
                else f"Round {latest.round_no} waits to be started"
            )
        elif latest.cause == Cause.IN_DOUBT and latest.counts.in_doubt:
            title = "The round cannot end until its doubts are settled"
            lines.append("Once they are, resume it here.")
        else:
            title = "It has stopped"
        if hindrance := now.steps.against_sending:
            lines.append(hindrance.detail)
        elif latest.status == Status.REGISTERED:
            is_automatic = now.job.auto_execution != "never"
            lines.append("Its job starts files by itself." if is_automatic else "Nothing is sent until then.")
        if latest.cause == Cause.WINDOW_CLOSED and not item:
            lines.append("It goes on by itself when its job may send again.")
        buttons = now.steering()
        if latest.needs_reconciling and not latest.counts.in_doubt:
            buttons.insert(0, self._reconcile("Settle what was already sent from the service's statement"))
        if latest.counts.pending or not latest.counts.in_doubt:
            buttons += now.cancelling()
        tone: Literal["bad", "warn", "busy"] = "warn" if item or latest.started_at else "busy"
        return Wait(
            "round",
            "bad" if latest.status == Status.ABNORMAL_TERMINATION else tone,
            title,
            lines,
            buttons,
            item,
        )

    def _failures(self) -> Iterator[Wait]:
        now, totals, item = self.now, self.now.totals, self._item(Kind.FAILED_RECORDS)
        if not totals.open_failures or (now.file.cancelled_at and not item):
            return
        lines, buttons = self._another_round() if now.steps.failures else ([], [])
        if totals.counts.returned:
            lines.append("A returned record goes again only as a correction, or if you pick it below.")
        if not now.is_active:
            lines.append("If their values are wrong, download them, correct them and register that file.")
            download = now.action("download", scope="acceptance", state=OPEN_STATES)
            buttons += [
                Button("Download them to correct", download, "link"),
                Button("Register a correction", link("jobs", now.job.id, "register"), "link"),
            ]
        if now.steps.failures and now.latest.status in (Status.PROCESSING_COMPLETED, Status.PROCESSING_ERROR):
            buttons += now.cancelling("Give them up")
        title = f"{now.worth(totals.open_failures, totals.open_amount)} did not succeed"
        yield Wait("failures", "bad", title, lines, buttons, item)

    def _another_round(self) -> tuple[list[str], list[Button]]:
        """Whether the failures can go again as they are: in words, and as a button."""
        now = self.now
        if hindrance := now.steps.against_new_round:
            words = next(
                (ours for code, ours in _NO_NEW_ROUND.items() if code == hindrance.code), hindrance.detail
            )
            form = link("edit", "jobs", now.job.id) + "#input-total_rounds"
            may_raise = self.is_admin and hindrance.code == ProblemCode.ROUNDS_USED_UP
            return [words], [Button("Allow more rounds", form, "link")] if may_raise else []
        if any(each.next_round_at for each in now.rounds):
            return ["An automatic round is due, and will send those again that the job's rules allow."], []
        is_safe = bool(now.remedy(Action.REREGISTER))
        if now.file.erased_at and not is_safe:
            return ["An erased record cannot be re-registered. Pick the others below."], []
        text = f"Re-register the {records(now.steps.failures)} that failed"
        return [], [Button(text, now.action("reregister"), style="primary" if is_safe else "")]

    def _results(self) -> Iterator[Wait]:
        now = self.now
        if now.is_active or not (
            now.totals.counts.accepted and any(one.counts.accepted for one in now.rounds)
        ):
            return
        item, is_asking = self._item(Kind.NO_RESULT), now.latest.status == Status.AWAITING_RESULTS
        if item:
            lines = [item.advice, sentence(item.reason)]
        elif is_asking:
            lines = [
                "The service has accepted them. centercut asks it for their results until it has them all."
            ]
        else:
            lines = ["The service has accepted them. Its statement can tell what became of them."]
        buttons = (
            [self._reconcile("Settle them from the service's statement")] if item or not is_asking else []
        )
        title = f"No result yet for {now.worth_of('accepted')}"
        yield Wait("results", "warn" if item else "busy", title, lines, buttons, item)

    def _corrections(self) -> Iterator[Wait]:
        """A corrected record has the state of its correction, and only that file can move it on."""
        now, totals = self.now, self.now.totals
        if not totals.open_corrections or now.is_active:
            return
        buttons = [
            Button(f"Open acceptance {number}", link("jobs", now.job.id, "acceptances", number), "link")
            for number in totals.corrected_in[-5:]
        ]
        title = f"Corrections are still open for {records(totals.open_corrections)}"
        line = "A correction is sent and repaired in its own file. Its result then shows here too."
        yield Wait("corrections", "busy", title, [line], buttons)

    def _nothing(self) -> Wait:
        now = self.now
        lines = [f"{now.worth_of('succeeded')} succeeded."]
        if not now.file.cancelled_at:
            return Wait("nothing", "good", "Nothing is left to do", lines)
        title = "It was rejected" if now.latest.reason_code == ReasonCode.REJECTED else "It was cancelled"
        return Wait("nothing", "", title, [*lines, "A later file may send what was given up."])
