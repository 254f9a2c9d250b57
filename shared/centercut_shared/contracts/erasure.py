"""Erasing one person's records from a job."""

from pydantic import Field

from centercut_shared.contracts.base import Document, FieldName, Model


class Erasing(Document):
    field: FieldName = Field(description="The field that tells the person's records, such as their account.")
    value: str = Field(pattern=r"\S", max_length=2000, description="Its value. It is stored nowhere.")


class Erasure(Model):
    """A record counts once, however many rounds it had. Its corrections are records of their own."""

    erased: int = Field(description="The records whose content is gone, or would be after a dry run.")
    left: int = Field(description="The matching records that are unfinished or in doubt, and so stay whole.")
    left_in: list[int] = Field(description="The numbers of the acceptances that have those.")
    copies_in: list[str] = Field(
        [], description="The jobs that were handed some of the erased records, and keep their own copies."
    )
