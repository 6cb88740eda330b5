"""Routes that parse, call and reply."""
