"""A reply, and its body as a document in which a path finds a value. The body is not to be trusted."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import unquote_plus

from msgspec import Struct

from centercut_shared.replies.xml_layout import layout_of, local_name

Path = tuple[str, ...]

_LEAD = b"\xef\xbb\xbf \t\r\n"
_XML_STARTS = (b"<", b"\xff\xfe<", b"\xfe\xff\x00<")
_FIRST_TAG = rb"(?is)(?>\s+|<\?xml[^>]*>|<!--.*?-->)*+<"
_HTML = re.compile(_FIRST_TAG + rb"(?:!doctype\s+html|html)\b")
_HTML_WITH_NO_ROOT = re.compile(
    _FIRST_TAG + rb"(?:head|body|title|meta|base|link|style|script|frameset)[\s/>]"
)
_LONGEST_NAMESPACE = 300
_TOO_SHORT_TO_SWELL = 2000
# Pairs stand between ampersands, or each on a line of its own.
_FORM = re.compile(r"[\w.%\[\]-]{1,100}=")
_BETWEEN_PAIRS = re.compile(r"[&\r\n]+")
_POSITION = re.compile(r"[0-9]{1,9}")


class Number(str):
    """A JSON number, with the digits that it was written with."""


# Not msgspec: it refuses a whole document for one lone surrogate.
_read_json = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=str, strict=False
).raw_decode


def path_of(pointer: str) -> Path:
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])


def pointer_to(path: Path) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)


def text_of(value: object) -> str | None:
    """None for what is absent, a list or an object."""
    if isinstance(value, str):
        return value
    return ("true" if value else "false") if isinstance(value, bool) else None


def is_false(value: object) -> bool:
    """Services write it as false or 0, in quotes or not."""
    return value is False or (isinstance(value, str) and value.lower() in ("false", "0"))


class Content:
    """Neither JSON, XML nor a form. Only the empty path finds something: the text itself."""

    # Whether finding nothing at a path shows that nothing is there.
    has_fields = False

    def __init__(self, root: Any = None) -> None:
        self.root = root

    def at(self, path: Path) -> object:
        return None if path else self.root or None


class Page(Content):
    """A whole HTML document."""


class Broken(Content):
    """It begins as JSON or XML, but is cut short, malformed or unsafe."""


class Json(Content):
    has_fields = True

    def at(self, path: Path) -> object:
        """Services write "nothing" as null, "", [] or {}. Each is None here."""
        value = self.root
        for step in path:
            if isinstance(value, dict):
                value = value.get(step)
            elif isinstance(value, list) and _POSITION.fullmatch(step) and int(step) < len(value):
                value = value[int(step)]
            else:
                return None
        return value if value or value is False else None


class Form(Json):
    """`result=OK&id=7`, read as the flat object that it stands for."""

    def __init__(self, text: str) -> None:
        pairs = (pair.partition("=") for pair in reversed(_BETWEEN_PAIRS.split(text)))
        self.root = {unquote_plus(name): unquote_plus(value) for name, _, value in pairs}
        self._text = text

    def at(self, path: Path) -> object:
        return super().at(path) if path else self._text


class Xml(Content):
    has_fields = True

    def __init__(self, root: Any) -> None:
        self.root = root
        self._elements = list(root.iter())
        self._layout = layout_of(self._elements)

    def at(self, path: Path) -> object:
        """The text of the first such element, or of its `@attribute`."""
        places, attribute = self._layout[path]
        if attribute is not None:
            pairs = (pair for place in places for pair in self._elements[place].items())
            return next((value for name, value in pairs if local_name(name) == attribute), None)
        if not places:
            return None
        element = self._elements[places[0]]
        return ("".join(element.itertext()) if len(element) else element.text or "").strip()


class Reply(Struct, gc=False):
    status: int
    body: bytes
    # By their names in lower case.
    headers: Mapping[str, str] = {}
    url: str = ""
    _content: Content | None = None

    @property
    def content(self) -> Content:
        if self._content is None:
            self._content = read(self.body)
        return self._content


def may_be_page(body: bytes) -> bool:
    """HTML lets a document leave out its root. XML may begin so too, and rules read it as that."""
    return _HTML_WITH_NO_ROOT.match(body.lstrip(_LEAD)) is not None


def read(body: bytes) -> Content:
    body = body.lstrip(_LEAD)
    if body.startswith(_XML_STARTS):
        return Page() if _HTML.match(body) else _read_xml(body)
    text = body.decode(errors="replace").rstrip()
    try:
        root, end = _read_json(text)
    except (ValueError, RecursionError):
        end = -1
    if end == len(text):
        return Json(root)
    if _FORM.match(text):
        return Form(text)
    return (Broken if text.startswith(("{", "[")) else Content)(text.lstrip())


def _read_xml(body: bytes) -> Content:
    parser = _xml_parser()
    try:
        parser.feed(body)  # Less to set up for each reply than `fromstring` has.
        root = parser.close()
    except SyntaxError:
        return Broken()
    has_dtd = root.getroottree().docinfo.internalDTD is not None
    may_swell = len(body) > _TOO_SHORT_TO_SWELL and _has_long_namespace(root)
    return Broken() if has_dtd or may_swell else Xml(root)


@cache
def _xml_parser() -> Any:
    """Loads and expands nothing. Without `huge_tree`, libxml2 also bounds the depth and entities' growth."""
    from lxml import etree

    return etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        huge_tree=False,
        collect_ids=False,
        remove_comments=True,
        remove_pis=True,
    )


def _has_long_namespace(root: Any) -> bool:
    """Each name in it would get its own copy: gigabytes, from a reply of some kilobytes."""
    from lxml import etree

    return any(len(name) > _LONGEST_NAMESPACE for _, (_, name) in etree.iterwalk(root, events=("start-ns",)))
