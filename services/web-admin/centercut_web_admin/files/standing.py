"""How a file stands now, and which actions the server would take on it.

Every page that offers an action on a file asks here. So the pages agree with one another and with the API.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple, Self

from centercut import Client
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.execution import ACTIVE, RESUMABLE, Cause, Execution, Status
from centercut_shared.contracts.job import NamedJob
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.remedies import Action, NextSteps, Remedy
from centercut_shared.contracts.results import AcceptanceTotals, ExportedRecord
from centercut_web_admin.rendering import file_link, link, money, records

# The dialog of a start or resume asks for the word that lifts these.
_LIFTED_IN_THE_DIALOG = (ProblemCode.NOT_RECONCILED, ProblemCode.OUT_OF_HOURS)
_MOST_UNAPPROVED = 100


class Button(NamedTuple):
    text: str
    url: str
    does: Literal["dialog", "post", "link"] = "dialog"
    style: Literal["", "primary", "danger"] = ""


@dataclass(frozen=True)
class Standing:
    job: NamedJob
    file: Acceptance
    totals: AcceptanceTotals
    rounds: list[Execution]
    steps: NextSteps

    @classmethod
    def read(cls, client: Client, job_id: str, acceptance_no: int) -> Self:
        file = client.acceptance(job_id, acceptance_no)
        rounds = list(client.executions(job_id=job_id, acceptance_no=acceptance_no))
        steps = client.next_steps(file.execution_id)
        return cls(client.job(job_id), file, client.totals(job_id, acceptance_no), rounds, steps)

    @property
    def latest(self) -> Execution:
        return self.rounds[-1]

    @property
    def is_active(self) -> bool:
        return self.latest.status in ACTIVE

    @property
    def is_waiting(self) -> bool:
        """Whether its latest round has yet to be started or resumed."""
        return self.latest.status in (Status.REGISTERED, *RESUMABLE) and not self.totals.purged

    @property
    def obstacle(self) -> str | None:
        return self.steps.against_sending.code if self.steps.against_sending else None

    @property
    def may_pick_failures(self) -> bool:
        """Whether some failures can go into a round without the others. An automatic round forbids that."""
        return not self.steps.against_new_round and not any(each.next_round_at for each in self.rounds)

    def remedy(self, action: Action) -> Remedy | None:
        return next((each for each in self.steps.remedies if each.action == action), None)

    def action(self, name: str, **query: object) -> str:
        return link("executions", self.latest.id, name, **query)

    def worth(self, count: int, amount: Decimal | None) -> str:
        """Such as `2 records (20.00 EUR)`."""
        return records(count) + ("" if amount is None else f" ({money(amount, self.totals.currency)})")

    def worth_of(self, state: str) -> str:
        counts, amounts = self.totals.counts, self.totals.amounts
        return self.worth(getattr(counts, state), getattr(amounts, state) if amounts else None)

    def steering(self) -> list[Button]:
        """What starts, paces or stops its latest round."""
        latest, tune = self.latest, Button("Threads and rate", self.action("tune"))
        if latest.status == Status.RUNNING:
            return [Button("Stop", self.action("stop"), "post", "primary"), tune]
        if not self.is_waiting:
            return []
        buttons = self._sending()
        if latest.cause == Cause.WINDOW_CLOSED:
            buttons.append(Button("Keep it stopped", self.action("stop"), "post"))
        return [*buttons, tune] if latest.status in RESUMABLE and latest.counts.pending else buttons

    def _sending(self) -> list[Button]:
        action = Action.START if self.latest.status == Status.REGISTERED else Action.RESUME
        url = self.action(action)
        if remedy := self.remedy(action):
            trial = [Button("Run a trial", self.action(action, trial=True))]
            return [
                Button(remedy.text, url, style="primary"),
                *(trial if self.latest.counts.pending > 1 else ()),
            ]
        if approve := self.remedy(Action.APPROVE):
            return [Button(approve.text, file_link(self.file, "review"), "link", "primary")]
        would_stop_again = self.latest.cause == Cause.IN_DOUBT and self.latest.counts.in_doubt
        if self.obstacle in (None, *_LIFTED_IN_THE_DIALOG) and not would_stop_again:
            return [Button(f"{action.capitalize()} all the same", url)]
        return []

    def cancelling(self, text: str = "Cancel the file") -> list[Button]:
        """A cancel gives up the whole file, but must be asked of a round that has not completed."""
        open_rounds = [one for one in self.rounds if one.status != Status.PROCESSING_COMPLETED]
        if self.file.cancelled_at or self.totals.purged or not open_rounds:
            return []
        return [Button(text, link("executions", open_rounds[-1].id, "cancel"), style="danger")]

    def repair(self, line: ExportedRecord) -> Button | None:
        """What can be done to this record. A corrected one is repaired in the file of its correction."""
        if line.corrected_in:
            return None
        is_in_waiting_round = self.is_waiting and line.round_no == self.latest.round_no
        may_go_again = self.may_pick_failures and bool(line.record)  # An erased record has no content.
        match line.state:
            case "in_doubt":
                return Button("Resolve", self.action("resolve"))
            case "accepted":
                return Button("Enter the result", self.action("settle"))
            case "succeeded":
                return Button("Enter a return", self.action("return"))
            case "pending" if self.is_waiting:
                return Button("Skip", self.action("skip"))
            case "skipped" if is_in_waiting_round or may_go_again:
                return Button("Take the skip back", self.action("unskip"))
            case "failed" | "returned" if may_go_again:
                return Button("Re-register", self.action("reregister"))
        return None


def awaiting_approval(client: Client, **filters: str) -> set[int | None]:
    """The ids of the rounds that wait for an approver, which their status does not tell."""
    waiting = client.attention_page(
        kind=AttentionKind.AWAITING_APPROVAL, with_acknowledged=True, limit=_MOST_UNAPPROVED, **filters
    )
    return {item.execution_id for item in waiting.items}
