"""The whole schema, from the SQL files in `0001/`, in name order."""

from pathlib import Path

from alembic import op
from sqlalchemy.util import await_only

revision = "0001"
down_revision = None


def upgrade() -> None:
    # SQLAlchemy prepares each statement, which rules out scripts; asyncpg itself runs them.
    driver = op.get_bind().connection.driver_connection
    assert driver is not None
    for script in sorted((Path(__file__).parents[1] / revision).glob("*.sql")):
        await_only(driver.execute(script.read_text()))
