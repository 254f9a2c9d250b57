"""Run by Alembic, inside the transaction and lock that `centercut_shared.migrate` holds."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
