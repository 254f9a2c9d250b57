"""The worker process: the order on stdin, the report on stdout, and two open files by number."""

import os
import resource
import sys

import msgspec

from centercut_job_mgmt.intake.conversion import convert
from centercut_job_mgmt.intake.order import Order


def main() -> None:
    # The engine's heartbeats come before an upload, and a crash must not dump records to disk.
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
    with os.fdopen(int(sys.argv[1]), "rb") as upload, os.fdopen(int(sys.argv[2]), "wb") as rows:
        report = convert(order, upload, rows)
    sys.stdout.buffer.write(msgspec.json.encode(report))


main()
