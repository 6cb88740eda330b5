"""The page: static files that use the public API alone."""
