"""What an upload may hold. The size of the whole is a setting, and comes with the order."""

MIB = 2**20

RECORD_CHARACTERS = MIB
NESTING = 64
FIELDS = 4096
FIELD_NAME_CHARACTERS = 1024
LINES = 100_000_000
KEY_BYTES = 500
# On either side of the point, so that a sum of amounts is exact and short.
NUMBER_DIGITS = 40

# A workbook is read whole, so its limits bound memory.
WORKBOOK_BYTES = 512 * MIB
WORKER_MEMORY_BYTES = 1024 * MIB

_WORKER_SECONDS = 60
_WORKER_SECONDS_PER_MIB = 30
_EXPANSION = 200
_ALWAYS_EXPANDABLE_BYTES = 128 * MIB


def expanded_bytes(compressed: int, max_bytes: int) -> int:
    """How large an upload may grow when unpacked.

    Real data shrinks about tenfold. The ratio stops a bomb long before `max_bytes` would.
    """
    return min(max_bytes, max(_ALWAYS_EXPANDABLE_BYTES, _EXPANSION * compressed))


def worker_seconds(uploaded: int) -> int:
    """The processor time that a worker may take. Real files take a small part of it."""
    return _WORKER_SECONDS + _WORKER_SECONDS_PER_MIB * uploaded // MIB
