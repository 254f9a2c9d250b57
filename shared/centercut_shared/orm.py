"""The SQLAlchemy engine behind SQLModel and Alembic."""

from functools import partial

import asyncpg
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from centercut_shared.database import TIMEOUT_S
from centercut_shared.settings import Settings


def create_engine(settings: Settings, *, timeout_s: float | None = TIMEOUT_S) -> AsyncEngine:
    connect = partial(
        asyncpg.connect,
        settings.database_url.get_secret_value(),
        timeout=TIMEOUT_S,
        command_timeout=timeout_s,
        statement_cache_size=0,
        server_settings={"application_name": "centercut"},
    )

    def creator() -> object:
        # Unnamed statements, which work through any pooler; definitions are not a hot path.
        return engine.sync_engine.dialect.loaded_dbapi.connect(
            async_creator_fn=connect, prepared_statement_cache_size=0, prepared_statement_name_func=str
        )

    engine = create_async_engine(
        "postgresql+asyncpg://", creator=creator, pool_size=1, max_overflow=2, pool_pre_ping=True
    )
    return engine
