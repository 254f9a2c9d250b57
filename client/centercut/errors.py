"""What a call can raise."""

from typing import Any

from centercut_shared.contracts.remedies import Remedy


class CentercutError(Exception):
    """The base of the client's errors."""


class Refused(CentercutError):
    """The API said no. `problem` is its RFC 9457 problem document."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.detail: str = problem["detail"]
        # A `ProblemCode`, or a newer one. None if the answer came from a proxy or an older server.
        self.code: str | None = problem.get("code")
        # What can be done next. `Client.follow` makes a remedy's call.
        self.remedies = [Remedy.model_validate(remedy) for remedy in problem.get("remedies", [])]
        # The faults one by one, each with a `field` or a `line`, and a `message`.
        self.errors: list[dict[str, Any]] = problem.get("errors", [])

    def __str__(self) -> str:
        return self.detail


class Unreachable(CentercutError):
    """No complete answer, or word that a service is away. A change may still have been made."""

    def __init__(self, url: str, cause: str, may_have_changed: bool) -> None:
        super().__init__(url, cause, may_have_changed)
        self.url = url
        self.cause = cause.rstrip(".")
        self.advice = " The change may have been made: look before you try again." if may_have_changed else ""

    def __str__(self) -> str:
        return f"No complete answer from centercut at {self.url}: {self.cause}.{self.advice}"
