"""Notices an edited copy of a file that was sent: a new acceptance, but mostly old records."""

from collections.abc import Iterator, Sequence

import msgspec

from centercut_cli.api import Api, Document
from centercut_cli.download import records_of_acceptance
from centercut_cli.terminal import Failure

FILES_COMPARED = 10


class _Line(msgspec.Struct):
    seq: int
    record: dict[str, msgspec.Raw]


class Repeats(Failure):
    """Records that are about to be sent went to this URL before, in another file."""


def refuse_repeats(api: Api, execution: Document, states: Sequence[str]) -> None:
    """Compare the records in `states` with all that the latest other files may have applied."""
    others = [
        other
        for other in api.items("/results", job_id=execution["job_id"])
        if other["acceptance_no"] != execution["acceptance_no"]
        and not other["purged"]
        and other["counts"]["succeeded"] + other["counts"]["in_doubt"]
    ][-FILES_COMPARED:]
    if not others:
        return
    unsent = dict(_fingerprints(api, execution, states))
    for other in reversed(others) if unsent else ():
        sent = _fingerprints(api, other, ("succeeded", "in_doubt"))
        if repeated := {unsent[fingerprint] for fingerprint, _ in sent if fingerprint in unsent}:
            raise Repeats(
                f"{len(repeated):,} of these records (the first is record {min(repeated)}) were already sent "
                f"to this URL, in another file on {other['processing_date']}. Nothing was sent now.",
                "To send corrections or additions, run a file with only those rows.",
                "To send every record anew, give this batch a name of its own with --label.",
            )


def _fingerprints(api: Api, owner: Document, states: Sequence[str]) -> Iterator[tuple[int, int]]:
    """With each record's seq. The order of the columns makes no difference, nor do quotes around a number."""
    decoder = msgspec.json.Decoder(_Line)
    with api.stream("GET", records_of_acceptance(owner), params={"state": list(states)}) as response:
        for line in map(decoder.decode, response.iter_lines()):
            fields = frozenset((name, bytes(value).strip(b'"')) for name, value in line.record.items())
            yield hash(fields), line.seq
