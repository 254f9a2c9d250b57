from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI

from centercut_aggregation import exports, results, search, totals
from centercut_aggregation.attention import routes as attention
from centercut_aggregation.attention.review import Reviewer, refresh_attention
from centercut_aggregation.gauges import refresh_gauges
from centercut_shared.platform.loops import in_background, repeat
from centercut_shared.platform.runtime import Runtime, Service

REVIEW_EVERY_S = 1

# `search` is before /results/{execution_id}, which would take its path.
ROUTERS = [part.router for part in (totals, search, results, exports, attention)]


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    runtime.before_scrape.append(partial(refresh_gauges, runtime.db))
    app.state.reviewer = reviewer = Reviewer(runtime.db, runtime.settings)
    runtime.before_scrape.append(partial(refresh_attention, reviewer))
    async with in_background(repeat(reviewer.review_if_due, REVIEW_EVERY_S, reviewer.has_backlog)):
        yield


service = Service("aggregation", ROUTERS, lifespan)
