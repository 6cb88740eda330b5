"""Matrix to scorer."""
