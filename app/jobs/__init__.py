"""Runs training somewhere and records the outcome."""
