"""The `fitserve` command."""
