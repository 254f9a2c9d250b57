"""Presents the server's remedies as commands that can be pasted, and tells why a command failed.

Which steps are possible and safe is for the server to say. Here they only change their form.
"""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from urllib.parse import parse_qsl, urlsplit

from centercut import CentercutError, Refused
from centercut_cli.terminal.output import Failure, answer, note, plain
from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.remedies import Action, Remedy

# How a remedy is carried out here, or None if it cannot be.
Spelling = Callable[[Remedy], str | None]

_UPLOAD_OPTIONS = {*UploadOptions.model_fields, "format", "charset"} - {"piped"}


def as_command(remedy: Remedy, file: str | None = "FILE", **typed: object) -> str | None:
    """The command that makes a remedy's call. Words in capitals stand for what a person must supply.

    For a file that was refused, `file` and `typed` are what only the command line knows of it.
    """
    acceptance = remedy.job_id, remedy.acceptance_no
    options = options_of(remedy)
    match remedy.action:
        case Action.REGISTER:
            options.pop("piped", None)  # The command finds that out by itself.
            return _command("register", [remedy.job_id, *([file] if file else [])], typed | options)
        case Action.APPROVE:
            return _command("approve", acceptance, options)
        case Action.RECONCILE:
            return _command("reconcile", [*acceptance, "STATEMENT"], {"match": "FIELD"} | options)
        case Action.START:
            return _command("start", [options.pop("job_id")], options)
        case Action.RESUME | Action.REREGISTER | Action.CANCEL:
            return _command(remedy.action, [remedy.execution_id], options)
        case Action.RESUME_RUN:
            return _command("runs resume", [remedy.run_id], options)
    return None  # An action of a newer release.


def remedy_lines(remedies: Sequence[Remedy], spell: Spelling = as_command) -> list[str]:
    """What each remedy does, with the way to do it on a line of its own."""
    ways = ((remedy.text, spell(remedy)) for remedy in remedies)
    return [line for text, way in ways if way for line in (f"{text}:", f"  {way}")]


def options_of(remedy: Remedy) -> dict[str, object]:
    """The parameters of a remedy's call, from its query and its body."""
    query = parse_qsl(urlsplit(remedy.path).query, keep_blank_values=True)
    switches = {"true": True, "false": False}
    return {name: switches.get(value, value) for name, value in query} | (remedy.body or {})


def flag(name: str) -> str:
    """The flag for one of the API's parameters."""
    return f"--{name.replace('_', '-')}"


def flags(options: Mapping[str, object]) -> Iterator[str]:
    """The words of a command line that set these parameters, quoted for a shell."""
    for name, value in options.items():
        if value is True:
            yield flag(name)
        elif value is not None and value is not False:
            yield from (flag(name), _quoted(value))


def failure_of(error: Exception, spell: Spelling = as_command) -> Failure:
    """What to tell of an error that a user can meet. Any other error is raised again."""
    match error:
        case Failure():
            return error
        case Refused():
            lines = [*_reasons(error), *_flags_named_by(error), *getattr(error, "__notes__", ())]
            return Failure(*lines, *remedy_lines(error.remedies, spell), **error.problem)
        case CentercutError() | OSError():
            return Failure(*str(error).split("\n"))
    raise error


def tell_failure(failure: Failure, as_json: bool) -> None:
    """Tells a person on standard error, and with --json a script on standard output too."""
    first, *rest = failure.args
    note(f"Error: {first}", *rest)
    if as_json:
        answer(as_json, failure.document)


def _reasons(refusal: Refused) -> list[str]:
    first, *rest = refusal.detail.splitlines() or [""]
    if not rest and len(refusal.errors) > 1:
        first, rest = "Several faults:", [f"{one.get('field')}: {one['message']}" for one in refusal.errors]
    return [first, *(f"  {line}" for line in rest)]


def flags_for(proposed_match: Sequence[Sequence[str]]) -> Iterator[str]:
    """How the first `match` that a refusal proposes is spelt on the command line."""
    for fields in proposed_match[:1]:
        yield f"On the command line: --skip-sent --match {_quoted(','.join(fields))}"


def _flags_named_by(refusal: Refused) -> Iterator[str]:
    """Says how the API's parameters, which a message may name, are spelt on the command line."""
    match refusal.code:
        case ProblemCode.UNREADABLE_FILE:
            if names := sorted({fault["option"] for fault in refusal.errors if "option" in fault}):
                yield f"On the command line: {', '.join(map(flag, names))}."
        case ProblemCode.REPEATED_FILE | ProblemCode.CHANGED_ROWS:
            yield from flags_for(refusal.problem.get("proposed_match", ()))
        case ProblemCode.OUT_OF_ORDER:
            yield "On the command line: --out-of-order."
        case ProblemCode.OUT_OF_HOURS:
            yield "On the command line: --out-of-hours."
        case ProblemCode.NOT_RECONCILED:
            yield "On the command line: --reconciled."
        case ProblemCode.INVALID | ProblemCode.TOTALS_DIFFER:
            if names := sorted(_UPLOAD_OPTIONS & {fault.get("field") for fault in refusal.errors}):
                yield f"On the command line: {', '.join(map(flag, names))}."


def _command(name: str, arguments: Iterable[object], options: Mapping[str, object]) -> str:
    words = [*map(str, arguments)]
    if any(word.startswith("-") and word != "-" for word in words):  # It would pass for an option.
        return " ".join(["centercut", name, *flags(options), "--", *map(_quoted, words)])
    return " ".join(["centercut", name, *map(_quoted, words), *flags(options)])


def _quoted(value: object) -> str:
    """One word for a shell. What a terminal must not be sent, such as a line break, is spelt in bytes."""
    word = str(value)
    if plain(word) == word:
        return shlex.quote(word)
    is_plain = {byte for byte in range(32, 127) if chr(byte) not in "'\\"}
    return "$'" + "".join(chr(b) if b in is_plain else f"\\x{b:02x}" for b in os.fsencode(word)) + "'"
