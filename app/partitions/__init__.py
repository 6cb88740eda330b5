"""Stored tables; those too large for memory are cut into partitions, and read in passes."""
