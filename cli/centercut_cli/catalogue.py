"""Where each command lives. Only the one that is typed is imported, since start-up time counts."""

from functools import cache
from importlib import import_module
from typing import Any

import typer

# The commands as `centercut --help` lists them. Each is the function or Typer app of its name in that module.
TASKS = {
    "Try it, or run it": {
        "run": ("run.command", "Send a file's records to a URL, with nothing set up."),
        "demo": ("demo.debits", "Run direct debits through a sample bank, and check them."),
        "bank": ("demo.bank", "Run the sample bank alone."),
        "up": ("local.up", "Run the whole system on this machine."),
        "serve": ("local.serve", "Run services in this process, as a pod does."),
    },
    "Define jobs": {
        "apply": ("commands.definitions", "Create or replace the definitions in a file."),
        "probe": ("commands.nodes", "Check the way to an online service, and send no record."),
        "schedules": ("commands.runs", "List the schedules with their next times."),
        "mermaid": ("commands.definitions", "Print a chain as a Mermaid flowchart."),
    },
    "Send a file": {
        "submit": ("commands.submit", "Register a file and start it, in a way that is safe to repeat."),
        "register": ("commands.files", "Register a file as a job's next acceptance."),
        "review": ("commands.approval", "Show what an approver looks at."),
        "approve": ("commands.approval", "Approve a file that someone else has registered."),
        "reject": ("commands.approval", "Cancel a file that awaits approval."),
        "start": ("commands.executions", "Start a job's registered execution."),
        "wait": ("commands.executions", "Wait for an execution that was started before."),
        "runs": ("commands.runs", "Start and follow chains, batch jobs and center-cut jobs."),
    },
    "Steer what is running": {
        "stop": ("commands.executions", "Stop an execution."),
        "resume": ("commands.executions", "Go on with a stopped or abnormally ended execution."),
        "cancel": ("commands.executions", "Give up an execution for good."),
        "stop-all": ("commands.executions", "Stop every running execution."),
        "resume-all": ("commands.executions", "Resume what stop-all stopped."),
        "tune": ("commands.executions", "Change an execution's threads or rate while it runs."),
        "nodes": ("commands.nodes", "List the nodes, or drain, restore or forget one."),
    },
    "See what happened": {
        "status": ("commands.results", "List executions, or show one."),
        "totals": ("commands.results", "Show where a file's records stand now, in sum."),
        "attention": ("commands.attention", "List what needs a person, or test a notifier."),
        "find": ("commands.results", "Show what became of the records that have a value."),
        "export": ("commands.results", "Write an execution's records with their outcomes."),
    },
    "Put things right": {
        "resolve": ("commands.executions", "Settle records in doubt, or skip pending ones."),
        "reregister": ("commands.executions", "Register a round's failed records as the next round."),
        "reconcile": ("commands.reconcile", "Compare an acceptance with the service's own statement."),
        "findings": ("commands.reconcile", "Show or save the findings of the last comparison."),
        "hold": ("commands.attention", "Show what is held after a failover or a restore."),
    },
    "Access and data": {
        "login": ("commands.access", "Sign in with the company's identity."),
        "logout": ("commands.access", "End the session that `login` began."),
        "tokens": ("commands.access", "List the tokens, or create or revoke one."),
        "audit": ("commands.access", "Read the audit log."),
        "erase": ("commands.access", "Remove one person's data from a job's finished records."),
        "purge": ("commands.files", "Delete the records and replies of a finished acceptance."),
    },
}
COMMANDS = {name: command for commands in TASKS.values() for name, command in commands.items()}


@cache
def load(name: str) -> Any:
    """Imports a command, and returns it as Typer runs it."""
    found = getattr(import_module(f"centercut_cli.{COMMANDS[name][0]}"), name.replace("-", "_"))
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
    else:
        holder.command(name)(found)
    return typer.main.get_group(holder).commands[name]
