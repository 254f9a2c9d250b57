"""One request of a signed-in user, and the answers that it can get."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, JSONResponse

from centercut import Client, Refused
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.problems import Conflict, Forbidden, Invalid, ProblemCode, Unauthenticated
from centercut_shared.platform.access import Caller, Role
from centercut_web_admin.rendering import render

_LIFTED_BY: dict[str | None, str] = {
    ProblemCode.NOT_RECONCILED: "reconciled",
    ProblemCode.OUT_OF_HOURS: "out_of_hours",
    ProblemCode.OUT_OF_ORDER: "out_of_order",
}

COOKIE = "centercut_token"
MAX_FORM_FIELDS = 2000


@dataclass(frozen=True)
class Session:
    request: Request
    client: Client
    me: Caller

    @classmethod
    def of(cls, request: Request, token: str) -> "Session":
        if not (token and token.isascii() and token.isprintable() and token == token.strip()):
            raise Unauthenticated("The token is unknown, expired or revoked.")
        client = Client(request.app.state.runtime.settings.url, token, http=request.app.state.web_admin_http)
        identity = client.whoami()
        return cls(request, client, Caller(identity.name, Role[identity.role.upper()], identity.lv2))

    @property
    def today(self) -> date:
        today: date = self.request.app.state.runtime.settings.today()
        return today

    @property
    def can_operate(self) -> bool:
        return self.me.role >= Role.OPERATOR

    @property
    def is_admin(self) -> bool:
        return self.me.role >= Role.ADMIN

    def require(self, role: Role) -> None:
        """Spares a user a form that the API would refuse. It is the API that enforces roles."""
        if self.me.role < role:
            raise Forbidden(f"This needs the role {role.name.lower()}; yours is {self.me.role.name.lower()}.")

    def as_seen(self, form: "Fields") -> Client:
        """A client that acts only on what the dialog or form showed."""
        return self.client.as_seen(form.text("seen"))

    def preview_past_hold(
        self, call: Callable[..., object], *args: Any, **options: Any
    ) -> tuple[Preview, dict[str, Refused]]:
        """What a call that sends would touch, and the refusal without each option that it needs."""
        held: dict[str, Refused] = {}
        while True:
            try:
                return self.client.preview(call, *args, **options, **dict.fromkeys(held, True)), held
            except Refused as refusal:
                option = _LIFTED_BY.get(refusal.code)
                if option is None or option in held:
                    raise
                held[option] = refusal

    def page(self, template: str, **context: Any) -> HTMLResponse:
        return HTMLResponse(render(self.request, template, session=self, **context))

    def dialog(self, template: str, **context: Any) -> JSONResponse:
        return JSONResponse({"dialog": render(self.request, f"dialogs/{template}", session=self, **context)})


def done(message: str | None = None, go: str | None = None) -> JSONResponse:
    """The answer to a change. The script shows the message on the page `go`, or on this one, refreshed."""
    return JSONResponse({"message": message, "go": go})


class Fields(dict[str, list[str]]):
    """A posted form."""

    def text(self, name: str) -> str:
        return self.get(name, [""])[0].replace("\r\n", "\n")

    @property
    def idempotency_key(self) -> str | None:
        return self.text("key") or None

    def number(self, name: str) -> Any:
        return as_number(self.text(name))


def as_number(text: str) -> float | str | None:
    """A whole number as such. Anything else stays text, for the API to read or to refuse by its field."""
    try:
        return int(text)
    except ValueError:
        return text.strip() or None


def _session(request: Request) -> Session:
    session = Session.of(request, unquote(request.cookies.get(COOKIE, "")))
    # All tabs share the cookie, so a page says whose name it shows.
    if unquote(request.headers.get("X-Centercut-Person", "")) not in ("", session.me.name):
        message = f"You are now signed in as {session.me.name}, so nothing was done."
        raise Conflict(ProblemCode.OTHER_PERSON, message)
    return session


async def _fields(request: Request) -> Fields:
    fields = Fields()
    try:
        pairs = parse_qsl((await request.body()).decode(), True, max_num_fields=MAX_FORM_FIELDS)
    except ValueError as error:
        raise Invalid(f"The form cannot be read: {error}") from None
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return fields


SignedIn = Annotated[Session, Depends(_session)]
Posted = Annotated[Fields, Depends(_fields)]
