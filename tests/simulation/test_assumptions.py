"""What the simulated network takes for granted of the real one."""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from centercut_main_service.driver.chunk_calls import NodeLine
from centercut_shared.platform.loops import in_background
from centercut_shared.platform.settings import Settings
from tests.simulation.network import KEEPALIVE_S


def _own_socket_at(address):
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            found = socket.fromfd(int(descriptor.name), socket.AF_INET, socket.SOCK_STREAM)
            with found:
                if found.getsockname() == address:
                    return found.dup()
    raise LookupError(address)


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux")
async def test_a_chunk_call_finds_out_by_keepalive_that_its_node_was_replaced_in_silence():
    """The new node answers probes at the same address, so nothing else would end the call for two minutes."""
    line, loop = (
        NodeLine(Settings(database_url="postgresql://unused", token="unused")),
        asyncio.get_running_loop(),
    )
    with socket.create_server(("127.0.0.1", 0)) as node:
        node.setblocking(False)
        async with in_background(line.post(f"http://127.0.0.1:{node.getsockname()[1]}/chunks", {}, 60)):
            accepted, address = await loop.sock_accept(node)
            with accepted, _own_socket_at(address) as caller:
                assert caller.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
                assert caller.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) <= KEEPALIVE_S
    await line.close()
