"""The commands, gathered under one name."""

import atexit
import gc
import logging
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from centercut_cli.catalogue import COMMANDS, TASKS, load
from centercut_cli.terminal.output import WANTS_JSON, LogAsNotes, say


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = {name: TyperCommand(name) for name in COMMANDS}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task, commands in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(10), line) for name, (_, line) in commands.items()])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, listed and load(name), rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, typer.Exit):
            raise  # The first as in `centercut export 7 | head`; Typer ends quietly.
        except Exception as error:
            from centercut_cli.terminal.remedies import failure_of, tell_failure

            tell_failure(failure_of(error), ctx.meta.get(WANTS_JSON, False))
        raise typer.Exit(1)


# The client tells through its log what it is waiting for.
logging.getLogger("centercut").addHandler(LogAsNotes())
logging.getLogger("centercut").setLevel(logging.INFO)

app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        say(f"centercut {version('centercut')}")
        raise typer.Exit


@app.callback()
def centercut(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Push records through an online service: in parallel, in order, never twice."""


def main() -> None:
    """Runs the command that was typed."""
    # What a command imports lives until it ends, so the collector need not go through it, then or before.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        # A character that the terminal lacks is shown as an escape, as on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="centercut")
