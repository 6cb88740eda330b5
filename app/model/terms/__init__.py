"""The ways to turn fields into matrix columns."""
