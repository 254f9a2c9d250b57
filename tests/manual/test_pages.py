"""The manual's links lead somewhere, its examples are valid, and its generated pages are fresh."""

import io
import json
import re
from urllib.parse import urlsplit

import jsonschema_rs
import pytest

from centercut_cli.commands.yaml_file import read_yaml
from centercut_shared.formats import exact_json
from scripts import reference
from tests.deploy.chart import render
from tests.manual.pages import PAGES, ROOT, blocks_of, name_of, tokens_of

SCHEMA = jsonschema_rs.validator_for(json.loads((reference.FOLDER / "definitions.schema.json").read_text()))


def links_of(page):
    for token in (inner for outer in tokens_of(page) for inner in outer.children or ()):
        if token.type in ("link_open", "image"):
            link = urlsplit(token.attrs.get("href") or token.attrs["src"])
            if not link.scheme:
                yield (page.parent / link.path).resolve() if link.path else page, link.fragment


def anchors_of(page):
    tokens = tokens_of(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_link_is_broken():
    broken = [
        f"{name_of(page)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links_of(index)} == {index}


def test_the_generated_pages_are_fresh():
    stale = [
        name for name, text in reference.pages().items() if (reference.FOLDER / name).read_text() != text
    ]
    assert stale == [], "run `make reference`"


def examples():
    for page in PAGES:
        blocks = ((title, text) for language, title, text in blocks_of(page) if language == "yaml")
        for number, (title, text) in enumerate(blocks, 1):
            yield pytest.param(title, text, id=f"{name_of(page)}-{number}")
    for file in sorted(ROOT.glob("examples/*/*.yaml")):
        if file.parent.name not in ("kubernetes", "layouts"):  # The chart's and the layouts' tests use those.
            yield pytest.param(file.name, file.read_text(), id=name_of(file))


@pytest.mark.parametrize(("title", "text"), list(examples()))
def test_a_yaml_example_is_valid(title, text):
    """It is a file of definitions, unless its title says that it is the chart's values or one service."""
    document = json.loads(exact_json.dumps(read_yaml(io.BytesIO(text.encode()))))
    if title == "values.yaml":
        assert render(**document)
        return
    if title == "service.yaml":
        document = {"online_services": {"example": document}}
    assert [f"{error.instance_path}: {error.message}" for error in SCHEMA.iter_errors(document)] == []
