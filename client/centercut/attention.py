"""What needs a person, and the notifiers that tell of it."""

from collections.abc import Iterator

from centercut.connection import Connection
from centercut.documents import path_of, read
from centercut_shared.contracts.attention import AttentionItem, Delivery


class AttentionCalls(Connection):
    def attention(self, *, job_id: str | None = None, kind: str | None = None) -> Iterator[AttentionItem]:
        """The newest first."""
        return (read(AttentionItem, item) for item in self.items("/attention", job_id=job_id, kind=kind))

    def acknowledge(self, item_id: int, note: str | None = None) -> AttentionItem:
        path = path_of("attention", item_id, "acknowledge")
        return read(AttentionItem, self.change("POST", path, {"note": note}))

    def test_notifier(self, name: str) -> Delivery:
        return read(Delivery, self.change("POST", path_of("notifiers", name, "test")))
