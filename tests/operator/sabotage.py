"""`centercut` without the safeguard that the variable WITHOUT names, to show that the operator notices."""

import os
from unittest.mock import AsyncMock, patch

from centercut_cli.main import app
from centercut_shared.ledger import late_answers, set_aside
from centercut_shared.lifecycle import approval


def reject_without_storing_outcomes():
    reject = approval.reject

    async def carelessly(*arguments):
        with patch.object(set_aside, "restore", AsyncMock()):
            await reject(*arguments)

    approval.reject = carelessly


def keep_a_late_success_as_a_mere_note():
    late_answers.settle_success = AsyncMock(return_value=[])


SABOTAGES = {
    "one-cancel": reject_without_storing_outcomes,
    "late-success": keep_a_late_success_as_a_mere_note,
}

if __name__ == "__main__":
    SABOTAGES[os.environ["WITHOUT"]]()
    app()
