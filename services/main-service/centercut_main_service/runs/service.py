"""What runs add to main-service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI

from centercut_shared.lease import Lease
from centercut_shared.runtime import Runtime

router = APIRouter()


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime, lease: Lease) -> AsyncIterator[None]:
    yield
