"""The count and the exact amount of the records that a decision is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext
from typing import Self

from centercut_web_admin.api import Api, Document


@dataclass(frozen=True)
class Stake:
    records: int
    # None for a job without an amount field.
    amount: Decimal | None

    @classmethod
    def of_groups(cls, groups: Iterable[Document]) -> Self:
        parts = list(groups)
        amounts = [Decimal(part["amount"]) for part in parts if part["amount"] is not None]
        with localcontext(prec=MAX_PREC):  # The default rounds to 28 digits.
            return cls(sum(part["records"] for part in parts), sum(amounts, Decimal()) if amounts else None)

    @classmethod
    def of_states(cls, totals: Document, *states: str) -> Self:
        amounts = totals["amounts"] or {}
        return cls.of_groups({"records": totals["counts"][s], "amount": amounts.get(s)} for s in states)


async def totals_over_rounds(api: Api, execution: Document) -> Document:
    which = {"job_id": execution["job_id"], "acceptance_no": execution["acceptance_no"]}
    return (await api.first("/results", 1, **which))[0]


async def left_to_send(
    api: Api, executions: Iterable[Document], *states: str
) -> list[tuple[Document, Stake]]:
    """Each execution with its acceptance's records in those states. Jobs' currencies may differ: no sum."""
    return [(one, Stake.of_states(await totals_over_rounds(api, one), *states)) for one in executions]
