"""Bytes to typed columns."""
