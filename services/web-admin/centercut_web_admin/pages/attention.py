"""All that needs a person, acknowledging an item, and a notifier's test message."""

from typing import Annotated

from fastapi import Query, Response

from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.platform.access import Role
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.guard import page_router
from centercut_web_admin.lookups import first
from centercut_web_admin.session import Posted, SignedIn, done

router = page_router()

PAGE_SIZE = 100


@router.get("/attention")
def list_attention(session: SignedIn, cursor: Annotated[int, Query(ge=0)] = 0) -> Response:
    return session.page(
        "attention.html", needs=session.client.get("/attention", limit=PAGE_SIZE, cursor=cursor)
    )


@router.get("/attention/{item_id}/acknowledge")
def ask_to_acknowledge(session: SignedIn, item_id: RowId) -> Response:
    session.require(Role.OPERATOR)
    items = first(session.client, "/attention", 1, cursor=item_id + 1)
    if not items or items[0]["id"] != item_id:
        return done("That no longer needs a person.")
    return session.dialog("acknowledge.html", item=items[0])


@router.post("/attention/{item_id}/acknowledge")
def acknowledge(session: SignedIn, item_id: RowId, form: Posted) -> Response:
    item = session.client.acknowledge(item_id, form.text("note").strip() or None)
    return done(f"Acknowledged {item.subject}.")


@router.post("/notifiers/{name}/test")
def test_notifier(session: SignedIn, name: str) -> Response:
    delivery = session.client.test_notifier(name)
    if not delivery.delivered:
        raise Conflict(ProblemCode.NOT_DELIVERED, delivery.text)
    return done(delivery.text)
