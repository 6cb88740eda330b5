"""Table and request to model and evaluation. Knows nothing of HTTP or SQL."""
