"""A request as a dry run shows it."""

from pydantic import Field

from centercut_shared.contracts.base import Model


class RequestPreview(Model):
    """Secrets stay `${CENTERCUT_SECRET_NAME}`, and the idempotency key is a sample."""

    seq: int
    method: str
    url: str | None = None
    headers: dict[str, str] = Field(default={})
    body: str | None = None
    # Why no request can be made of the record, which would then fail unsent.
    fault: str | None = None

    def lines(self) -> list[str]:
        if self.fault:
            return [f"Record {self.seq} would fail unsent. {self.fault}"]
        headers = [f"{name}: {value}" for name, value in self.headers.items()]
        return [f"{self.method} {self.url}", *headers, *(["", *self.body.splitlines()] if self.body else [])]
