"""The `fitserve` command. Workers import this module too, so the server's own code loads late."""

import typer

from fitserve.cli import demo, life, remote, server
from fitserve.cli.exits import with_exit_codes

app = typer.Typer(
    help="Turn a table into a served model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (server.serve, demo.demo, server.key):
    app.command(rich_help_panel="Run a server")(command)
for call in (remote.train, remote.predict, remote.metrics, remote.models, remote.jobs):
    app.command(rich_help_panel="Use the server at FITSERVE_URL, with FITSERVE_KEY")(
        with_exit_codes(call)
    )
for task in (life.drift, life.outcomes, life.evaluate, life.retrain, life.compare, life.alias):
    app.command(rich_help_panel="Look after a released model")(with_exit_codes(task))
