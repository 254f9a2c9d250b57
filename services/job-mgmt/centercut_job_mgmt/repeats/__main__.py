"""The worker process: the order on stdin, the report on stdout, and two open files by number."""

import gc
import os
import sys

import msgspec

from centercut_job_mgmt.repeats.hashing import Order, write_prints

os.nice(5)
gc.disable()  # Nothing here makes a cycle.
order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
try:
    with os.fdopen(int(sys.argv[2]), "wb") as output:
        report = write_prints(order, int(sys.argv[1]), output)
except OSError as error:
    sys.exit(error.errno)
sys.stdout.buffer.write(msgspec.json.encode(report))
