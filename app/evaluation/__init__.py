"""Scores to metrics and statistics."""
