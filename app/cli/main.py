"""The `fitserve` command. Worker processes import this module too, so it imports little."""

import typer

from app.cli import server

app = typer.Typer(
    help="Turn a table into a served model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(server.serve)
app.command()(server.key)
