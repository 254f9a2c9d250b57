"""The commands, gathered under one name."""

from typing import Any

import typer
from typer.core import TyperGroup

from centercut_cli.commands.apply import apply
from centercut_cli.serve import serve
from centercut_cli.terminal import Failure, note


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Failure as failure:
            note(f"Error: {failure.args[0]}", *failure.args[1:])
        except BrokenPipeError:
            raise  # As in `centercut export 7 | head`; Typer ends quietly.
        except OSError as error:
            note(f"Error: {error}")
        raise typer.Exit(1)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve)
app.command()(apply)


@app.callback()
def centercut() -> None:
    """Push records through an online service: in parallel, in order, never twice."""
