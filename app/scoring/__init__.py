"""Scores files and makes reports. Only `tasks` and `reports` load no Polars when imported."""
