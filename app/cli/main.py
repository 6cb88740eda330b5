"""The entry point that the script of an earlier editable install still names."""

from fitserve.cli.main import app as app
