"""Rules that keep an execution's life in one place, and messages free to be reworded."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LIFECYCLE = ROOT / "shared/centercut_shared/lifecycle"
SOURCES = [
    path
    for folder in ("cli", "client", "services", "shared")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".py", ".sql") and "migrations" not in path.parts
]
_TABLE = r"""(?:ONLY\s+)?(?:public\.)?["']?executions\b"""
_UPDATE = re.compile(rf"\bUPDATE\s+{_TABLE}.*?\bSET\b(.*?)(?:\bWHERE\b|;|$)", re.IGNORECASE | re.DOTALL)
_INSERT = re.compile(rf"\bINTO\s+{_TABLE}\s*(\(.*?\))", re.IGNORECASE | re.DOTALL)
_MESSAGES = {"detail", "reason", "refusal", "advice", "message"}
_TAKES_APART = {
    *("startswith", "endswith", "partition", "rpartition", "split", "rsplit"),
    *("find", "rfind", "index", "rindex", "count"),
    *("search", "match", "fullmatch", "findall", "finditer"),
}


def columns_written(code):
    assigned = (re.findall(r"(?:^|,)\s*(\(.*?\)|\S+?)\s*=", part.strip()) for part in _UPDATE.findall(code))
    targets = [*(target for found in assigned for target in found), *_INSERT.findall(code)]
    return set(re.findall(r"\w+", " ".join(targets).lower()))


def writers_of(column):
    return {path for path in SOURCES if column in columns_written(path.read_text())}


def test_only_the_table_of_moves_writes_a_status_or_says_why():
    for column in ("status", "cause", "reason", "reason_code"):
        assert writers_of(column) == {LIFECYCLE / "moves.sql"}, column


@pytest.mark.parametrize(
    "code",
    [
        "update executions e\n set ended_at = now(),\n status='cancelled' where id = $1",
        'db.execute("UPDATE public.executions SET (cause, status) = ($1, $2)")',
        "INSERT INTO executions (id, status) VALUES (1, 'running')",
    ],
)
def test_the_search_knows_a_write_of_a_status(code):
    assert "status" in columns_written(code)


def _is_message(node):
    match node:
        case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=name)) | ast.Name(id=name):
            return name in _MESSAGES
        case ast.BoolOp(values=[first, *_]) | ast.Call(func=ast.Name(id="str"), args=[first]):
            return _is_message(first)
        case ast.Call(func=ast.Attribute(value=text, attr="lower" | "upper" | "casefold" | "strip")):
            return _is_message(text)
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=name), *_]):
            return name in _MESSAGES
    return False


def lines_that_read_a_message(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(func=ast.Attribute(value=subject, attr=method), args=arguments):
                if method in _TAKES_APART and any(map(_is_message, (subject, *arguments))):
                    yield node.lineno
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[subject]) if _is_message(subject):
                yield node.lineno
            case ast.Compare(left=subject, comparators=[ast.Constant(value=str())]) if _is_message(subject):
                yield node.lineno


def test_no_code_reads_the_words_of_a_message():
    in_sql = re.compile(r"starts_with\(reason|(?<!SET )reason (?:NOT )?(?:I?LIKE|~|= ')", re.IGNORECASE)
    readers = [str(path) for path in SOURCES if in_sql.search(path.read_text())]
    # The transport reads the errors of its HTTP library, which are no messages of ours.
    # In Kubernetes' API, a `reason` is a code.
    exempt = ("transport.py", "kubernetes.py")
    for path in (path for path in SOURCES if path.suffix == ".py" and path.name not in exempt):
        readers += [f"{path}:{line}" for line in lines_that_read_a_message(path.read_text())]
    assert readers == []


@pytest.mark.parametrize(
    "code",
    [
        '"out_of_order" in error.detail',
        '(row["reason"] or "").partition(". ")',
        "PATTERN.search(refusal)",
        'OPTIONS & {*re.findall(r"\\w+", refusal.detail)}',
        '"sheet" in problem.get("detail", "").lower()',
        'run.reason == "stopped by hand"',
    ],
)
def test_the_search_knows_a_message_that_is_read(code):
    assert list(lines_that_read_a_message(code)) == [1]
