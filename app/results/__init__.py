"""What producers build, the store keeps and routes return: plain dicts, with checked keys."""
