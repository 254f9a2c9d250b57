"""A TCP proxy before PostgreSQL that can turn its open connections into black holes."""

import asyncio
import threading
from urllib.parse import urlsplit

from tests.harness.waiting import free_port


class Link(asyncio.Protocol):
    """One side of a proxied connection."""

    def __init__(self, proxy, peer=None):
        self.proxy, self.peer, self.swallows = proxy, peer, False

    def connection_made(self, transport):
        self.transport = transport
        if self.peer is None:
            transport.pause_reading()
            self._connecting = asyncio.create_task(self._connect())

    async def _connect(self):
        connect = asyncio.get_running_loop().create_connection
        try:
            _, self.peer = await connect(lambda: Link(self.proxy, self), "127.0.0.1", self.proxy.target)
        except OSError:
            self.transport.close()
            return
        self.proxy.clients.append(self)
        self.transport.resume_reading()

    def data_received(self, data):
        if not self.swallows:
            self.peer.transport.write(data)

    def connection_lost(self, _):
        if self.peer and not self.swallows:
            self.peer.transport.close()


class Proxy:
    def __init__(self, database_url):
        self.target, self.port, self.clients = urlsplit(database_url).port, free_port(), []
        self.url = database_url.replace(f":{self.target}/", f":{self.port}/")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        listening = self._loop.create_server(lambda: Link(self), "127.0.0.1", self.port)
        self._server = self._loop.run_until_complete(listening)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        for client in self.clients:
            client.transport.abort()
            client.peer.transport.abort()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def black_hole(self, *, answers_only=False):
        """New connections still work. With `answers_only`, a write commits and its client never hears."""
        for client in list(self.clients):
            client.peer.swallows = True
            client.swallows |= not answers_only
