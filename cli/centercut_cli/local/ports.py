"""Ports on loopback."""

import random
import socket
from collections.abc import Iterator

LOOPBACK = "127.0.0.1"


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_ports() -> Iterator[int]:
    """Free ports, below the range of outgoing connections, which could take one during a restart."""
    return filter(is_free, random.sample(range(10_000, 32_000), 2000))
