"""The worker process: the order on stdin, the report on stdout, two open files by number, and its seconds."""

import os
import resource
import sys

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import ParseRequest
from centercut_shared.formats.exact_json import number


def _confine(seconds: int) -> None:
    # The engine's heartbeats come before an upload, and a crash must not dump records to disk.
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # pyarrow's own allocator reserves more address space than the limit allows.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    # It loads numpy where that is installed, which would reserve memory for each core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for kind, most in {
        resource.RLIMIT_DATA: limits.WORKER_MEMORY_BYTES,
        resource.RLIMIT_CPU: seconds,
    }.items():
        allowed, ceiling = resource.getrlimit(kind)
        if allowed == resource.RLIM_INFINITY or allowed > most:
            resource.setrlimit(kind, (most, ceiling))


def main() -> None:
    _confine(int(sys.argv[3]))
    request = msgspec.json.Decoder(ParseRequest, float_hook=number).decode(sys.stdin.buffer.read())
    try:
        with (
            os.fdopen(int(sys.argv[1]), "rb") as upload,
            os.fdopen(int(sys.argv[2]), "wb", limits.MIB) as rows,
        ):
            report = convert(request, upload, rows)
    except MemoryError:
        os.abort()  # As the workbook reader does, so that the service sees one sign for both.
    except OSError as error:
        sys.exit(error.errno)
    sys.stdout.buffer.write(msgspec.json.encode(report))


main()
