"""The ways to turn a matrix into scores."""
