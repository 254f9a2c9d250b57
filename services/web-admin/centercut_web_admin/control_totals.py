"""The control totals of an upload's form."""

from centercut.documents import Document
from centercut_shared.formats.input_files import typed_amount, typed_count


def respell_totals(options: Document) -> None:
    if "expect_records" in options:
        options["expect_records"] = typed_count(options["expect_records"])
    if "expect_amount" in options:
        options["expect_amount"] = typed_amount(options["expect_amount"], options.get("decimal_separator"))
