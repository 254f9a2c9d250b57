"""Rows that say that they are totals, whatever their figures. Where a table has only names and amounts,
the label is all that there is to go by."""

import re

from centercut_job_mgmt.parsing.data_cells import looks_like_data
from centercut_job_mgmt.parsing.header import filled
from centercut_job_mgmt.parsing.row_shape import Shape

_TOTAL = r"(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|합\s*계|총\s*계|소\s*계|合計|合计)"
_is_total = re.compile(rf"\s*{_TOTAL}\s*+:?\s*", re.IGNORECASE).fullmatch
# Unlike "Total" or "Sum", these are nobody's name.
_is_subtotal = re.compile(r"\s*(?:(?:grand|sub)[ -]?totals?|소\s*계)\s*+:?\s*", re.IGNORECASE).fullmatch
_OTHERS = r"\w*summe|gesamt\w+|tota(?:le|al|ux)|som(?:m?a|me)|summ?a|trailer|footer|итого|всего|razem|toplam"
_OTHERS += r"|(?-i:T|TRL|TLR|EOF|END)|총\s*합\s*계?|총\s*액|[総总總小][合計计]+"
_may_be_total = re.compile(
    rf"\W*(?:{_TOTAL}|{_OTHERS})(?:\W+(?:(?-i:[A-Z]{{3}})|amount|général|general))?\W*|.+:\s*", re.IGNORECASE
).fullmatch


def may_mean_totals(cell: str) -> bool:
    """Not by itself, but beside the sum of the records above, or where they have their accounts."""
    return len(cell) < 100 and bool(_may_be_total(cell))


def new_labels(cells: list[str], shape: Shape) -> list[str]:
    """What a record above has in the same column is no label."""
    return [cell for at, cell in enumerate(cells) if shape.is_new(at, cell) and may_mean_totals(cell)]


def is_marked_as_totals(cells: list[str], shape: Shape, count: int, *, is_last: bool) -> bool:
    first, *figures = filled(cells) or [""]
    if _is_total(first):
        # A payee may be called Total, but then fills the cells that the other records fill.
        is_marked = bool(figures) and (is_last or bool(_is_subtotal(first)) or shape.has_gap(cells))
    else:
        # With no label, it is told by leaving empty the first column, which the other rows fill.
        is_bare = is_last and count > 1 and 0 in shape.always_filled and not cells[0].strip()
        is_marked = is_bare and bool(looks_like_data(first))
    return is_marked and all(map(looks_like_data, figures))
