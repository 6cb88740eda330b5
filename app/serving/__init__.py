"""Model reference to cached model to answers."""
