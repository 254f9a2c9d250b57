"""Tells a copy in which one or two columns differ throughout, such as a row number or an export time.

It judges by samples, since it only decides when to ask: no row is left out or superseded on its word.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress, count, islice
from operator import ne

from centercut_job_mgmt.parsing.names import fold
from centercut_job_mgmt.repeats.hashing import Sample

_MOST_COLUMNS = 2
_MOST_TRIES = 20


def find(own: Sample, theirs: Sample, columns: Mapping[str, str], amount_field: str) -> list[str] | None:
    """The columns apart from which the file is a copy, or None if it is none.

    `columns` has the file's name for each column of the acceptance that it shares.
    """
    names = list(columns.values())
    if amount_field not in names:
        return None
    rows, records = _cells(own, names), _cells(theirs, list(columns))
    amount = names.index(amount_field)
    pairs = defaultdict[frozenset[int], list[int]](list)
    for row, cells in rows.items():
        for others in records.values():
            if cells[amount] == others[amount]:
                differing = frozenset(islice(compress(count(), map(ne, cells, others)), _MOST_COLUMNS + 1))
                if len(differing) <= _MOST_COLUMNS:
                    pairs[differing].append(row)
    commonest = sorted(pairs, key=lambda each: -len(pairs[each]))[:_MOST_TRIES]
    for apart in sorted(commonest, key=len):
        alike = [row for differing in pairs if differing <= apart for row in pairs[differing]]
        # Equal amounts, row numbers and constants are no likeness: what is left must tell the rows apart.
        telling = [at for at, name in enumerate(names) if at not in apart and fold(name) not in own.counters]
        distinct = {tuple(rows[row][at] for at in {amount, *telling}) for row in alike}
        varies = any(len({rows[row][at] for row in alike}) > 1 for at in telling if at != amount)
        if varies and 2 * len(distinct) > min(len(rows), len(records)):
            return [names[at] for at in sorted(apart)]
    return None


def _cells(sample: Sample, names: list[str]) -> dict[int, list[int]]:
    position = {label: at for at, label in enumerate(sample.labels)}
    wanted = [position[fold(name)] for name in names]
    return {seq: [cells[at] for at in wanted] for seq, cells in sample.rows.items()}
