"""The nodes, the tokens and the audit log."""

from typing import Any, Literal

from fastapi import Response

from centercut_shared.contracts.access import AuditEntry
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions.editors import names_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import filled
from centercut_web_admin.session import Posted, SignedIn, done

router = page_router()

NodeAction = Literal["drain", "restore", "forget"]
PAGE_SIZE = 50
_EMPTY: tuple[object, ...] = (None, "", [], {})


@router.get("/nodes")
def list_nodes(session: SignedIn) -> Response:
    return session.page("nodes.html", nodes=list(session.client.nodes()))


@router.get("/nodes/{name}/{action}")
def ask_to_change_node(session: SignedIn, name: str, action: NodeAction) -> Response:
    session.require(Role.OPERATOR)
    nodes = list(session.client.nodes())
    others = {node.processing_service for node in nodes if node.available and node.name != name}
    is_last = any(node.name == name and node.processing_service not in others for node in nodes)
    jobs = session.client.definitions("jobs")
    bound = sorted(
        job["id"] for job in jobs if job["assignment"] == "manual" and job["node_threads"].get(name)
    )
    return session.dialog("node.html", name=name, action=action, is_last=is_last, bound=bound)


@router.post("/nodes/{name}/{action}")
def change_node(session: SignedIn, name: str, action: NodeAction) -> Response:
    if action == "forget":
        session.client.forget_node(name)
        return done(f"Forgot {name}.")
    if action == "restore":
        session.client.restore_node(name)
        return done(f"Restored {name}.")
    session.client.drain_node(name)
    return done(f"Draining {name}. Calls in flight finish first.")


@router.get("/audit")
def audit_log(
    session: SignedIn,
    actor: str = "",
    action: str = "",
    target: str = "",
    job_id: str = "",
    execution_id: str = "",
    since: str = "",
    until: str = "",
    cursor: str = "",
) -> Response:
    filters = {
        "actor": actor,
        "action": action,
        "target": target,
        "job_id": job_id,
        "execution_id": execution_id,
        "since": since,
        "until": until,
    }
    wanted = filled({name: text.strip() for name, text in filters.items()})
    page = session.client.audit(order="newest", limit=PAGE_SIZE, cursor=cursor or None, **wanted).page()
    rows = [(entry, _changes(entry)) for entry in page.items]
    return session.page(
        "audit.html", page=page, rows=rows, filters=filters, jobs=names_of(session.client, "jobs")
    )


def _changes(entry: AuditEntry) -> list[tuple[str, Any, Any]]:
    """Each field that differs, with its value before and after."""
    before, after = entry.before or {}, entry.after or {}
    fields = [(name, before.get(name), after.get(name)) for name in before | after]
    return [
        (name, was, now) for name, was, now in fields if was != now and not (was in _EMPTY and now in _EMPTY)
    ]


@router.get("/tokens")
def list_tokens(session: SignedIn) -> Response:
    return session.page("tokens.html", tokens=list(session.client.tokens()))


@router.get("/tokens/new")
def ask_for_token(session: SignedIn) -> Response:
    session.require(Role.ADMIN)
    return session.dialog("new_token.html")


@router.post("/tokens/new")
def create_token(session: SignedIn, form: Posted) -> Response:
    role: Any = form.text("role")  # The API checks it.
    lv2 = [line.strip() for line in form.text("lv2").splitlines() if line.strip()]
    made = session.client.create_token(
        form.text("name").strip(), role, lv2=lv2 or None, expires_in_days=form.number("expires_in_days")
    )
    return session.dialog("token_made.html", made=made)


@router.get("/tokens/{name}/revoke")
def ask_to_revoke(session: SignedIn, name: str) -> Response:
    session.require(Role.ADMIN)
    return session.dialog("revoke.html", name=name)


@router.post("/tokens/{name}/revoke")
def revoke_token(session: SignedIn, name: str) -> Response:
    session.client.revoke_token(name)
    return done(f"Revoked {name}.")
