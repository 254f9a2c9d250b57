"""Runs in the cluster: the sample bank on port 9000, and on 9001 a relay to the gateway's Service.

A port-forward ends with the pod that it leads to. This pod outlives every upgrade.
"""

import asyncio
import sys
from contextlib import suppress
from decimal import Decimal

import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from centercut_cli.demo.bank import Bank, bank_app

bank = bank_app(Bank(Decimal("1000000.00")))
delay_s = 0.0


async def app(scope, receive, send):
    global delay_s
    if scope["path"] == "/delay":
        delay_s = await Request(scope, receive).json()
        return await Response()(scope, receive, send)
    if scope["path"] == "/debits":
        await asyncio.sleep(delay_s)
    return await bank(scope, receive, send)


async def pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def relay(client_reader, client_writer):
    reader, writer = await asyncio.open_connection(sys.argv[1], 80)
    request = asyncio.create_task(pipe(client_reader, writer))
    await pipe(reader, client_writer)
    client_writer.write_eof()
    await request
    writer.close()
    client_writer.close()


async def main():
    async with await asyncio.start_server(relay, "127.0.0.1", 9001):
        config = uvicorn.Config(app, "0.0.0.0", 9000, lifespan="off", ws="none", access_log=False)
        await uvicorn.Server(config).serve()


asyncio.run(main())
