"""SQL rows and files."""
