"""`centercut`, with nodes that take each call for answered without making it. For the ceiling alone."""

import asyncio

from centercut_cli.main import app
from centercut_processing_service.call.client import ServiceClient
from centercut_shared.replies.content import Reply


async def _answer(*_: object) -> Reply:
    await asyncio.sleep(0)
    return Reply(200, b'{"code":"OK"}')


if __name__ == "__main__":
    ServiceClient.send = _answer
    app()
