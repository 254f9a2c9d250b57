"""`centercut up`: everything on one machine."""

import asyncio
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import asyncpg
import typer

from centercut.discovery import default_folder
from centercut_cli.local.folder import Folder
from centercut_cli.local.supervisor import Setup
from centercut_cli.local.system import LocalSystem, local_system
from centercut_cli.terminal.interrupts import Interrupts
from centercut_cli.terminal.output import Failure, counted, note, say
from centercut_shared.platform.database_url import DatabaseUrl, UnfitUrl


def up(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="D", help="For the database, token and logs. Default: ~/.centercut."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P", help="The API's port.")] = 8080,
    nodes: Annotated[int, typer.Option(min=0, max=32, metavar="N", help="How many nodes to start.")] = 2,
    database_url: Annotated[
        str | None,
        typer.Option(envvar="CENTERCUT_DATABASE_URL", metavar="URL", help="Default: a private PostgreSQL."),
    ] = None,
    scripts_dir: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, metavar="S", help="Where batch jobs' programs lie."),
    ] = None,
) -> None:
    """Run the whole system on this machine, on loopback, until Ctrl-C."""
    folder = (folder or default_folder()).absolute()
    env = {"CENTERCUT_SCRIPTS_DIR": str(scripts_dir.absolute())} if scripts_dir else {}
    if database_url:
        _check_database(database_url)
    setup = Setup(str(folder), nodes, port, database_url, env=env)
    Interrupts()
    with suppress(KeyboardInterrupt), local_system(setup) as system:
        try:
            _announce(system, Folder(folder), nodes)
            ended = system.supervisor.wait()
        except KeyboardInterrupt:
            note("Stopping. Calls in flight finish first.")
            return
        if ended:
            raise Failure(f"The supervising process ended with {ended}, so the rest is stopped too.")


def _announce(system: LocalSystem, folder: Folder, nodes: int) -> None:
    say(
        f"centercut is ready at {system.url} with {counted(nodes, 'node')}.",
        f"  pages  {system.url}/admin",
        f"  token  {'CENTERCUT_TOKEN' if os.environ.get('CENTERCUT_TOKEN') else folder.token_file}",
        f"  logs   {folder.logs}",
    )
    if folder.path != default_folder().absolute():
        say(f"For the other commands: export CENTERCUT_DIR={shlex.quote(str(folder.path))}")
    say("Ctrl-C stops it.")


def _check_database(url: str) -> None:
    """Connects once. A service waits for its database for ever, which would hide a mistyped URL."""

    async def connect() -> None:
        await (await DatabaseUrl(url).connect(timeout=10)).close()

    try:
        asyncio.run(connect())
    except UnfitUrl as error:
        raise Failure(f"--database-url: {error}.") from None
    except asyncpg.TargetServerAttributeNotMatched:
        raise Failure("--database-url names no server that takes writes.") from None
    except (ValueError, asyncpg.InterfaceError):  # Their text may quote the password.
        raise Failure("--database-url must look like postgresql://USER:PASSWORD@HOST:PORT/NAME.") from None
    except (OSError, asyncpg.PostgresError) as error:
        raise Failure(f"Cannot connect to --database-url: {str(error) or 'no answer in 10 s'}") from None
