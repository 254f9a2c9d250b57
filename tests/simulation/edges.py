"""Puts the virtual clock and network in place of the real ones, where the libraries meet the machine."""

import os
import random
import secrets
import socket
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch

import httpx

from centercut_shared.platform import curl
from tests.simulation.clients import CurlClient, HttpxTransport


@contextmanager
def simulated_edges(world):
    def monotonic():
        return world.clock.running.time()

    stand_ins = [
        (time, "monotonic", monotonic),
        (time, "perf_counter", monotonic),
        (socket, "gethostname", lambda: world.clock.running.process.name),
        (secrets, "randbits", random.getrandbits),
        (httpx, "AsyncClient", partial(httpx.AsyncClient, transport=HttpxTransport(world.network))),
        (curl, "Client", partial(CurlClient, world.network)),
    ]
    product = [module for name, module in sys.modules.items() if name.startswith("centercut_")]
    with ExitStack() as stack:
        for library, name, stand_in in stand_ins:
            real = getattr(library, name)
            for module in (library, *product):
                if vars(module).get(name) is real:
                    stack.enter_context(patch.object(module, name, stand_in))
        # A node would make the whole of this process batch work.
        stack.enter_context(patch.object(os, "sched_setscheduler", lambda *_: None, create=True))
        stack.callback(random.setstate, random.getstate())
        random.seed(world.scenario.seed)
        yield
