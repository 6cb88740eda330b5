"""Scores and evaluates files. Only `tasks` is safe to import without loading Polars."""
