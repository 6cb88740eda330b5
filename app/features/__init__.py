"""Typed columns to a fitted encoder and its matrix."""
