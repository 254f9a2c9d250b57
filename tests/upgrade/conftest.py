from contextlib import ExitStack

import pytest

from tests.harness.postgres import new_database
from tests.upgrade.installation import Installation


@pytest.fixture
def released(postgres, tmp_path):
    """Starts a release, with the options of `Installation`: use it, `upgrade()` it, and go on."""
    with ExitStack() as stack:

        def start(nodes=1, **options):
            return stack.enter_context(Installation(new_database(postgres), tmp_path, nodes=nodes, **options))

        yield start
