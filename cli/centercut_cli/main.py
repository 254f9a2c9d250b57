"""The commands, gathered under one name."""

import typer

from centercut_cli.serve import serve

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve)


@app.callback()
def centercut() -> None:
    """Push records through an online service: in parallel, in order, never twice."""
