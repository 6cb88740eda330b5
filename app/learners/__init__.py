"""Matrix to weights."""
