"""The `fitserve` command lives in `fitserve.cli`."""
