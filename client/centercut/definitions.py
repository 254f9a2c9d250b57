"""Setting an installation up: its definitions, nodes and tokens, and the audit log of what was done."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from centercut.connection import Connection, Listing
from centercut.documents import Document, check_filters, given, path_of, read
from centercut_shared.contracts.access import AuditEntry, Identity, NewToken, RoleName, Token
from centercut_shared.contracts.attention import Delivery
from centercut_shared.contracts.job import NamedJob
from centercut_shared.contracts.node import Node, Probe
from centercut_shared.contracts.replies import Judgement
from centercut_shared.contracts.schedule import NamedSchedule


class SetupCalls(Connection):
    """A `section` is one of `centercut apply`, such as `jobs` or `online_services`."""

    def define(self, section: str, name: str, fields: Mapping[str, Any]) -> None:
        """Creates or replaces a definition."""
        body = {
            field: value if _is_free_json(section, field, value) else _decimals_as_text(value)
            for field, value in fields.items()
        }
        self.change("PUT", definition_path(section, name), body)

    def definition(self, section: str, name: str) -> Document:
        """A definition with every field that the server knows, ready to be changed and given to `define`."""
        return dict(self.get(definition_path(section, name)))

    def tagged_definition(self, section: str, name: str) -> tuple[Document, str | None]:
        """A definition, and the ETag that `as_seen` takes."""
        return self.get_tagged(definition_path(section, name))

    def delete(self, section: str, name: str) -> None:
        """Deletes a definition that nothing uses."""
        self.change("DELETE", definition_path(section, name))

    def definitions(self, section: str) -> Iterator[Document]:
        """All definitions of a section, such as `jobs`."""
        return self.items(definition_path(section))

    def job(self, job_id: str) -> NamedJob:
        """A job's definition, as a model."""
        return read(NamedJob, self.definition("jobs", job_id))

    def jobs(self, ids: Sequence[str] | None = None, *, limit: int = 1000) -> Listing[NamedJob]:
        """All jobs, or those with these ids."""
        return self._list(NamedJob, "/jobs", id=ids, limit=limit)

    def schedules(self) -> Listing[NamedSchedule]:
        """All schedules, each with its next times."""
        return self._list(NamedSchedule, "/schedules")

    def probe(self, online_service: str, *, node: str | None = None) -> Probe:
        """Has a node check its way to the service. No record is sent."""
        wanted = given({"online_service": online_service, "node": node})
        return read(Probe, self.change("POST", "/probes", wanted))

    def judge_reply(self, online_service: str | Document, **reply: object) -> Judgement:
        """How a saved or unsaved online service would judge a reply. Nothing is sent.

        Give `reply={"status": 200, "body": "..."}`, or the `execution_id` and `seq` of a stored one.
        """
        wanted = {"online_service": online_service, **given(reply)}
        return read(Judgement, self.change("POST", "/probes/reply", wanted))

    def test_notifier(self, name: str) -> Delivery:
        """Sends a test message."""
        return read(Delivery, self.change("POST", path_of("notifiers", name, "test")))

    def nodes(self) -> Listing[Node]:
        """The nodes, with their state and threads."""
        return self._list(Node, "/nodes")

    def drain_node(self, name: str) -> Node:
        """Lets the node finish its calls in flight, and gives it no more."""
        return read(Node, self.change("PATCH", path_of("nodes", name), {"enabled": False}))

    def restore_node(self, name: str) -> Node:
        """Lets a drained node take threads again."""
        return read(Node, self.change("PATCH", path_of("nodes", name), {"enabled": True}))

    def forget_node(self, name: str) -> None:
        """Takes a dead node off the list."""
        self.change("DELETE", path_of("nodes", name))

    def whoami(self) -> Identity:
        """The caller's name, role and departments."""
        return read(Identity, self.get("/whoami"))

    def sign_out(self) -> None:
        """Ends the session that this client uses."""
        self.change("DELETE", "/whoami/session")

    def tokens(self) -> Listing[Token]:
        """The tokens, without their secrets."""
        return self._list(Token, "/tokens")

    def create_token(
        self, name: str, role: RoleName, *, expires_in_days: float | None = None, lv2: list[str] | None = None
    ) -> NewToken:
        """Makes a token, limited to `lv2` if given. Only this answer ever has the token itself."""
        wanted = {"name": name, "role": role, "expires_in_days": expires_in_days, "lv2": lv2}
        return read(NewToken, self.change("POST", "/tokens", wanted))

    def revoke_token(self, name: str) -> None:
        """Ends a token, or a person's sessions."""
        self.change("DELETE", path_of("tokens", name))

    def audit(self, **filters: object) -> Listing[AuditEntry]:
        """Audit entries by `actor`, `action`, `target`, `job_id`, `execution_id`, `since` and `until`."""
        check_filters(
            filters, "actor", "action", "target", "job_id", "execution_id", "since", "until", "order"
        )
        return self._list(AuditEntry, "/audit", **filters)


def definition_path(section: str, *name: str) -> str:
    return path_of(section.replace("_", "-"), *name)


def _is_free_json(section: str, field: str, value: object) -> bool:
    """Whether the value is the user's own JSON, where a Decimal must stay a number.

    Elsewhere it goes as text, which a numeric field takes too.
    """
    return section == "dtos" or (field in ("body", "exec_param") and isinstance(value, dict | list))


def _decimals_as_text(value: object) -> object:
    if isinstance(value, dict):
        return {name: _decimals_as_text(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_decimals_as_text(part) for part in value]
    return f"{value:f}" if isinstance(value, Decimal) else value
