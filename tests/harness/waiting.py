import socket
import time


def until(condition, timeout=40, every=0.05):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(every)
    return result


_handed_out = set()


def free_port():
    """A port below the ephemeral range, so that no outgoing connection takes it while its server is down."""
    while True:
        port = 12_000 + time.time_ns() // 1000 * 7919 % 20_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _handed_out:
            _handed_out.add(port)
            return port
